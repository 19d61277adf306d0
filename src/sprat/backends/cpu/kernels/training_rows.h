// Gradients, losses and updates that pass a few times over a row.
#pragma once

#include "sprat/backends/cpu/kernels/rows.h"
#include "sprat/backends/cpu/kernels/training_kernels.h"
#include "sprat/ops/random_bits.h"

namespace sprat::cpu::SPRAT_ISA {

struct Tangent {
  Floats value;
  Floats slope;
};

/// `power` is as activated() takes it.
[[gnu::always_inline]] inline Tangent tangent_of(Activation activation, Floats x, Floats power) {
  if (activation == Activation::none) return {x, splat(1.0F)};
  if (activation == Activation::gelu) {
    const Floats mass = normal_mass(x, power);
    return {x * mass, mass + density_at_zero * x * power};
  }
  // The others are sigmoid(u), or y * sigmoid(u) where u has the slope `rate`.
  const Floats share = 1.0F / (1.0F + power);
  const Floats share_slope = power * share * share;
  if (activation == Activation::sigmoid) return {share, share_slope};
  Floats y = x;
  Floats rate = splat(1.0F);
  if (activation == Activation::gelu_tanh) {
    rate = twice_root_two_over_pi * (1.0F + 3 * 0.044715F * x * x);
  } else if (activation == Activation::clamped_swish) {
    y = at_most(x, clamped_swish_limit);
    rate = splat(clamped_swish_slope);
  }
  return {y * share, x > y ? Floats{} : share + y * rate * share_slope};
}

inline void gate_backward(Activation activation, const GateGradients& run) {
  const auto finish = [=](int64_t i, int64_t left, Floats x,
                          Floats power) __attribute__((always_inline)) {
    const Tangent gate = tangent_of(activation, x, power);
    Floats upstream = load_some(run.upstream + i, left);
    if (run.values != nullptr) {
      Floats value = load_some(run.values + i, left);
      Floats of_value = upstream * gate.value;
      if (activation == Activation::clamped_swish) {
        of_value = larger(value, -value) > clamped_swish_limit ? Floats{} : of_value;
        value = swish_factor(value);
      }
      store_some(run.of_values + i, of_value, left);
      upstream *= value;
    }
    store_some(run.of_gates + i, upstream * gate.slope, left);
  };
  for_each_power(activation, run.gates, run.count, finish);
}

inline void soft_cap_backward(const float* capped, const float* upstream, float cap, int64_t count,
                              float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Floats ratio = load_some(capped + i, count - i) / cap;
    store_some(out + i, load_some(upstream + i, count - i) * (1.0F - ratio * ratio), count - i);
  }
}

inline void norm_backward(const NormGradients& given) {
  const NormGradients row = given;  // a copy that the writes cannot alias
  const int64_t width = row.width;
  const auto at = [&](const float* values, int64_t i) { return load_some(values + i, width - i); };
  const auto mean_of = [&](auto term) {
    return sum_terms(width, term) / static_cast<float>(width);
  };
  const auto pull = [&](int64_t i) {
    return row.weight != nullptr ? at(row.upstream, i) * at(row.weight, i) : at(row.upstream, i);
  };

  const RowMoments moments = moments_of(row.x, width, row.centred, row.epsilon);
  const auto normal = [&](int64_t i) { return (at(row.x, i) - moments.mean) * moments.scale; };
  const float mean_pull = row.centred ? mean_of(pull) : 0;
  const float pull_along = mean_of([&](int64_t i) { return pull(i) * normal(i); });

  for (int64_t i = 0; i < width; i += lanes) {
    Floats of_x = (pull(i) - mean_pull - normal(i) * pull_along) * moments.scale;
    if (row.passed != nullptr) of_x += at(row.passed, i);
    store_some(row.of_x + i, of_x, width - i);
    if (row.of_weight != nullptr) {
      store_some(row.of_weight + i, at(row.upstream, i) * normal(i), width - i);
    }
  }
}

inline void update_matrix(const MatrixUpdate& update) {
  const MatrixUpdate own = update;  // a copy that the writes cannot alias
  __builtin_memset(own.by_column, 0, own.columns * sizeof(float));
  for (int64_t i = 0; i < own.rows; ++i) {
    float* row = own.matrix + i * own.columns;
    const Floats left = splat(own.left[i]);
    own.by_row[i] = sum_terms(own.columns, [&](int64_t j) {
      const int64_t count = own.columns - j;
      const auto at = [&](const float* values) { return load_some(values + j, count); };
      const Floats value = multiply_add(left, at(own.right), own.decay * at(row));
      store_some(row + j, value, count);
      if (own.left_probe != nullptr) {
        const Floats sum = multiply_add(splat(own.left_probe[i]), value, at(own.by_column));
        store_some(own.by_column + j, sum, count);
      }
      return own.right_probe != nullptr ? value * at(own.right_probe) : Floats{};
    });
  }
}

inline void drop_out(const DropoutRun& run, const float* x, int64_t count, float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Words positions =
        bits_as<Words>(lane_numbers()) + static_cast<uint32_t>(run.first_position + i);
    const Words bits = random_bits(run.first_key, run.second_key, positions);
    const Floats kept = load_some(x + i, count - i) * run.scale;
    store_some(out + i, bits < run.threshold ? Floats{} : kept, count - i);
  }
}

inline ExponentialSum sum_exponentials(const float* x, int64_t count) {
  const auto at = [&](int64_t i) {
    return keep_first(load_some(x + i, count - i), count - i, -infinity);
  };
  Floats most = splat(-infinity);
  for (int64_t i = 0; i < count; i += lanes) most = larger(at(i), most);
  const float largest = largest_lane(most);
  return {largest, sum_terms(count, [&](int64_t i) { return exp(at(i) - largest); })};
}

inline void weigh_exponentials(const float* x, float shift, float weight, int64_t count,
                               float* out) {
  for (int64_t i = 0; i < count; i += lanes) {
    store_some(out + i, weight * exp(load_some(x + i, count - i) - shift), count - i);
  }
}

inline float sum_squares(const float* x, int64_t count) {
  return sum_terms(count, [&](int64_t i) {
    const Floats value = load_some(x + i, count - i);
    return value * value;
  });
}

inline void adamw(AdamWStep given, const float* gradient, int64_t count, float* mean, float* square,
                  float* parameter) {
  for (int64_t i = 0; i < count; i += lanes) {
    const auto at = [&](const float* values) { return load_some(values + i, count - i); };
    const Floats pull = at(gradient);
    const Floats first = at(mean) + given.mean_share * (pull - at(mean));
    const Floats second = at(square) + given.square_share * (pull * pull - at(square));
    Floats root = {};
#pragma GCC unroll 16
    for (int lane = 0; lane < lanes; ++lane) root[lane] = __builtin_sqrtf(second[lane]);
    const Floats change = first / (root * given.root_scale + given.epsilon);
    store_some(parameter + i, given.kept * at(parameter) - given.step * change, count - i);
    store_some(mean + i, first, count - i);
    store_some(square + i, second, count - i);
  }
}

}  // namespace sprat::cpu::SPRAT_ISA
