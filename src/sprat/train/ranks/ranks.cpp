#include "sprat/train/ranks/ranks.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/tensor/device.h"

namespace sprat::train {
namespace {

// MPI counts in an int, and a part that stays in the cache is added faster.
constexpr int64_t most_floats_in_a_part = 1 << 18;
constexpr size_t most_bytes_in_a_broadcast = 1 << 30;
constexpr int64_t floats_in_a_cache_line = 16;

// The tensors end to end on the host, each from a new cache line, with zeros up to `size`.
Tensor laid_end_to_end(std::span<const Tensor> tensors, int64_t size) {
  const Tensor all(DType::f32, {size});
  float* next = all.data<float>();
  for (const Tensor& tensor : tensors) {
    const Tensor dense = ops::dense(tensor);
    dense.device().copy_out(next, dense.data<std::byte>(), dense.bytes());
    const int64_t count = dense.shape().count();
    next = std::fill_n(next + count, round_up(count, floats_in_a_cache_line) - count, 0.0F);
  }
  std::fill(next, all.data<float>() + size, 0.0F);
  return all;
}

// For whole cache lines, which the compiler then adds as vectors.
void add_to(float* __restrict total, const float* __restrict term, int64_t count) {
  for (int64_t line = 0; line < count; line += floats_in_a_cache_line) {
    for (int64_t i = 0; i < floats_in_a_cache_line; ++i) total[line + i] += term[line + i];
  }
}

}  // namespace

void Ranks::together(FunctionRef<void()> work) const {
  if (!mpi_) return work();
  try {
    work();
    meet(Purpose::end, 0);
  } catch (const FailureElsewhere&) {
    if (is_first()) throw;
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    const std::string message = formatted("rank {} on {}: {}", share().rank, host_name(),
                                          lacks_memory ? "out of memory" : error.what());
    exchange_failures(greet(Purpose::failure, static_cast<double>(message.size())), message);
    if (is_first()) throw;
  }
}

std::vector<Ranks::Greeting> Ranks::greet(Purpose purpose, double number) const {
  const Greeting mine = {purpose, number};
  std::vector<Greeting> all(count(), mine);
  if (mpi_) mpi_->all_gather(&mine, all.data(), sizeof mine);
  return all;
}

std::vector<Ranks::Greeting> Ranks::meet(Purpose purpose, double number) const {
  std::vector<Greeting> all = greet(purpose, number);
  if (std::ranges::count(all, Purpose::failure, &Greeting::purpose) > 0) {
    throw FailureElsewhere(exchange_failures(all, ""));
  }
  if (std::ranges::count(all, purpose, &Greeting::purpose) != count()) {
    fail(Fault::argument, "the ranks are out of step; give them all the same command");
  }
  return all;
}

void Ranks::meet_with_size(Purpose purpose, int64_t size) const {
  const auto mine = static_cast<double>(size);
  if (std::ranges::count(meet(purpose, mine), mine, &Greeting::number) != count()) {
    fail(Fault::argument, "the ranks' tensors differ in size; give them all the same command");
  }
}

std::vector<std::string> Ranks::exchange_texts(std::string mine,
                                               std::span<const int64_t> sizes) const {
  const int64_t longest = std::ranges::max(sizes);
  mine.resize(longest);
  std::string all(longest * count(), 0);
  mpi_->all_gather(mine.data(), all.data(), static_cast<int>(longest));
  std::vector<std::string> texts;
  for (const int64_t size : sizes) texts.push_back(all.substr(texts.size() * longest, size));
  return texts;
}

std::string Ranks::exchange_failures(std::span<const Greeting> greetings,
                                     const std::string& mine) const {
  std::vector<int64_t> sizes;
  for (const auto& [purpose, number] : greetings) {
    sizes.push_back(purpose == Purpose::failure ? static_cast<int64_t>(number) : 0);
  }
  const auto failed = std::ranges::find(greetings, Purpose::failure, &Greeting::purpose);
  return exchange_texts(mine, sizes)[failed - greetings.begin()];
}

std::vector<std::string> Ranks::gather(const std::string& mine) const {
  if (!mpi_) return {mine};
  std::vector<int64_t> sizes;
  for (const Greeting& greeting : meet(Purpose::text, static_cast<double>(mine.size()))) {
    sizes.push_back(static_cast<int64_t>(greeting.number));
  }
  return exchange_texts(mine, sizes);
}

double Ranks::sum(double mine) const {
  double total = 0;
  for (const Greeting& greeting : meet(Purpose::number, mine)) total += greeting.number;
  return total;
}

// Each rank adds up one part for all, which moves as few bytes as a ring does. MPI_Allreduce would
// choose its own order of adding, and need not give each rank the same bits.
void Ranks::sum(std::span<Tensor> tensors) const {
  if (!mpi_ || tensors.empty()) return;
  const auto room_of = [](const Tensor& tensor) {
    return round_up(tensor.shape().count(), floats_in_a_cache_line);
  };
  int64_t size = 0;
  for (const Tensor& tensor : tensors) size += room_of(tensor);
  const int64_t rounds = ceil_div(size, count() * most_floats_in_a_part);
  const int64_t part = round_up(ceil_div(size, rounds * count()), floats_in_a_cache_line);
  const auto part_bytes = static_cast<int>(part * size_of(DType::f32));

  const Tensor all = laid_end_to_end(tensors, rounds * count() * part);
  const Tensor received(DType::f32, {count(), part});
  // Nothing may throw from here to the last round, or the others would wait for ever.
  meet_with_size(Purpose::tensors, size);
  for (int64_t round = 0; round < rounds; ++round) {
    float* parts = all.data<float>() + round * count() * part;
    mpi_->all_to_all(parts, received.data<float>(), part_bytes);
    float* total = received.data<float>();
    for (int64_t rank = 1; rank < count(); ++rank) add_to(total, total + rank * part, part);
    mpi_->all_gather(total, parts, part_bytes);
  }

  const Tensor sums = all.on(tensors.front().device());
  for (int64_t first = 0; Tensor & tensor : tensors) {
    tensor = sums.rows(first, tensor.shape().count()).reshaped(tensor.shape());
    first += room_of(tensor);
  }
}

void Ranks::copy_from_first(const Tensor& tensor) const {
  if (!mpi_) return;
  const Tensor local = tensor.on(host());
  broadcast(std::span(local.data<std::byte>(), local.bytes()));
  if (tensor.device().is_host()) return;
  tensor.device().copy_in(tensor.data<std::byte>(), local.data<std::byte>(), local.bytes());
}

void Ranks::broadcast(std::span<std::byte> bytes) const {
  if (!mpi_) return;
  meet_with_size(Purpose::broadcast, std::ssize(bytes));
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), most_bytes_in_a_broadcast);
    mpi_->broadcast(bytes.data(), static_cast<int>(size));
    bytes = bytes.subspan(size);
  }
}

}  // namespace sprat::train
