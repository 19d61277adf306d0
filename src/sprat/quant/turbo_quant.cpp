#include "sprat/quant/turbo_quant.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "sprat/quant/lloyd_max.h"

namespace sprat {
namespace {

using Quad [[gnu::vector_size(16)]] = float;
using QuadMask [[gnu::vector_size(16)]] = int32_t;

Quad quad_at(const float* values) {
  Quad quad;
  std::memcpy(&quad, values, sizeof quad);
  return quad;
}

void set_quad(float* values, Quad quad) { std::memcpy(values, &quad, sizeof quad); }

// Unscaled, for a power of two.
void walsh_hadamard(float* values, int64_t size) {
  if (size == 2) {
    const float sum = values[0] + values[1];
    values[1] = values[0] - values[1];
    values[0] = sum;
  }
  for (int64_t i = 0; i + 4 <= size; i += 4) {
    Quad quad = quad_at(values + i);
    quad = __builtin_shufflevector(quad, quad, 1, 0, 3, 2) + quad * Quad{1, -1, 1, -1};
    quad = __builtin_shufflevector(quad, quad, 2, 3, 0, 1) + quad * Quad{1, 1, -1, -1};
    set_quad(values + i, quad);
  }
  for (int64_t half = 4; half < size; half *= 2) {
    for (int64_t i = 0; i < size; i = (i + 4 + half) & ~half) {
      const Quad low = quad_at(values + i);
      const Quad high = quad_at(values + i + half);
      set_quad(values + i, low + high);
      set_quad(values + i + half, low - high);
    }
  }
}

void multiply_each(float* values, const float* factors, int64_t size) {
  for (int64_t i = 0; i < size; ++i) values[i] *= factors[i];
}

// Calls `visit(first, quad)` for each four values. Zeros fill the last.
template <class Visit>
void for_each_quad(const float* values, int64_t size, Visit visit) {
  int64_t first = 0;
  for (; first + 4 <= size; first += 4) visit(first, quad_at(values + first));
  if (first == size) return;
  float last[4] = {};
  std::copy(values + first, values + size, last);
  visit(first, quad_at(last));
}

float sum_of(Quad quad) { return (quad[0] + quad[1]) + (quad[2] + quad[3]); }

// Of a vector and the levels that it is rounded to.
struct LevelFit {
  float product;
  float squared_levels;

  float closeness() const { return product * product / squared_levels; }
};

constexpr float boundary_below(int code) {
  return static_cast<float>(lloyd_max_levels[code - 1] + lloyd_max_levels[code]) / 2;
}

LevelFit fit_levels(const float* values, int64_t size, float gain) {
  Quad products = {};
  Quad squares = {};
  for_each_quad(values, size, [&](int64_t first, Quad quad) {
    const Quad magnitude = quad < 0 ? -quad : quad;
    QuadMask whole = QuadMask{} + lloyd_max_levels[8];
    for (int code = 9; code < 16; ++code) {
      const int step = lloyd_max_levels[code] - lloyd_max_levels[code - 1];
      whole += (magnitude * gain > boundary_below(code)) & step;
    }
    whole &= QuadMask{0, 1, 2, 3} < static_cast<int32_t>(size - first);
    const Quad levels = __builtin_convertvector(whole, Quad);
    products += levels * magnitude;
    squares += levels * levels;
  });
  return {sum_of(products), sum_of(squares)};
}

}  // namespace

RandomRotation::RandomRotation(int64_t size, uint64_t seed)
    : window_(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)))),
      last_start_(size - window_),
      factors_(turns() * window_) {
  std::mt19937_64 bits(seed);
  const float magnitude = 1 / std::sqrt(static_cast<float>(window_));
  for (float& factor : factors_) factor = bits() % 2 == 0 ? magnitude : -magnitude;
}

void RandomRotation::apply(float* values) const {
  for (int64_t turn = 0; turn < turns(); ++turn) {
    multiply_each(values + turn * last_start_, factors_.data() + turn * window_, window_);
    walsh_hadamard(values + turn * last_start_, window_);
  }
}

void RandomRotation::undo(float* values) const {
  for (int64_t turn = turns() - 1; turn >= 0; --turn) {
    walsh_hadamard(values + turn * last_start_, window_);
    multiply_each(values + turn * last_start_, factors_.data() + turn * window_, window_);
  }
}

float round_to_lloyd_max(const float* values, int64_t size, uint8_t* codes) {
  Quad squares = {};
  for_each_quad(values, size, [&](int64_t, Quad quad) { squares += quad * quad; });
  const float energy = sum_of(squares);
  if (energy == 0 || !std::isfinite(energy)) {
    std::fill_n(codes, size, 8);
    return energy;
  }

  // A head is a small sample, which the codebook may fit better a little stretched or shrunk.
  const float usual = lloyd_max_deviation * std::sqrt(static_cast<float>(size)) / std::sqrt(energy);
  float gain = usual;
  LevelFit best = fit_levels(values, size, gain);
  for (const float stretch : {0.84F, 0.92F, 1.1F, 1.22F}) {
    const LevelFit fit = fit_levels(values, size, usual * stretch);
    if (fit.closeness() <= best.closeness()) continue;
    best = fit;
    gain = usual * stretch;
  }
  for_each_quad(values, size, [&](int64_t first, Quad quad) {
    const Quad magnitude = quad < 0 ? -quad : quad;
    QuadMask steps = {};
    for (int code = 9; code < 16; ++code) steps -= magnitude * gain > boundary_below(code);
    const QuadMask chosen = quad < 0 ? 7 - steps : 8 + steps;
    for (int i = 0; i < 4 && first + i < size; ++i) {
      codes[first + i] = static_cast<uint8_t>(chosen[i]);
    }
  });
  // The least squared error would shrink every score. This leaves the error square to the vector.
  return energy / best.product;
}

}  // namespace sprat
