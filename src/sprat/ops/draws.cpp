#include "sprat/ops/draws.h"

#include <mutex>
#include <utility>

namespace sprat {
namespace {

constinit std::mutex draws_mutex;
constinit Draws shared_draws;

}  // namespace

Draws Draws::current() {
  const std::lock_guard lock(draws_mutex);
  return shared_draws;
}

Draws Draws::replace(const Draws& draws) {
  const std::lock_guard lock(draws_mutex);
  return std::exchange(shared_draws, draws);
}

uint64_t Draws::next_key() {
  const std::lock_guard lock(draws_mutex);
  return bits(bits(bits(0, shared_draws.seed), shared_draws.stream), shared_draws.count++);
}

// SplitMix64.
uint64_t Draws::bits(uint64_t key, uint64_t position) {
  uint64_t word = key + (position + 1) * 0x9E3779B97F4A7C15;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return word ^ word >> 31;
}

}  // namespace sprat
