// Tokens follow one another, so threads share out the sequences, and the channels or heads.
#include <algorithm>
#include <utility>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/recurrent.h"

namespace sprat::cpu {
namespace {

using Conv = ops::CausalConv;
using Delta = ops::GatedDelta;

constexpr int64_t channels_per_task = 1024;

void convolve_channels(const FloatKernels& kernels, const Conv& op, Inputs in, const Tensor& out,
                       ops::StateRun run, int64_t first_channel) {
  const int64_t channels = out.shape()[1];
  const int64_t width = std::min(channels_per_task, channels - first_channel);
  const int64_t taps = in[Conv::weight].shape()[0];

  // The state is copied, since the run may write to the slot that it came from.
  const Scratch<float> history((taps - 1) * width);
  const float* rows[Conv::max_taps];
  const float* stored = Conv::state_in(in, in[Conv::reads].data<int32_t>()[run.first]);
  for (int64_t i = 0; i + 1 < taps; ++i) {
    float* row = history.get() + i * width;
    rows[i] = row;
    stored != nullptr ? std::copy_n(stored + i * channels + first_channel, width, row)
                      : std::fill_n(row, width, 0.0F);
  }

  const float* bias = in[Conv::bias].data<float>();
  for (int64_t token = run.first; token < run.end; ++token) {
    rows[taps - 1] = in[Conv::x].data<float>() + token * channels + first_channel;
    kernels.convolve({.rows = rows,
                      .taps = taps,
                      .weights = in[Conv::weight].data<float>() + first_channel,
                      .weight_stride = channels,
                      .bias = bias != nullptr ? bias + first_channel : nullptr,
                      .width = width,
                      .activation = op.activation,
                      .out = out.data<float>() + token * channels + first_channel});
    std::shift_left(rows, rows + taps, 1);
    float* slot = Conv::state_in(in, in[Conv::writes_to].data<int32_t>()[token]);
    for (int64_t i = 0; slot != nullptr && i + 1 < taps; ++i) {
      std::copy_n(rows[i], width, slot + i * channels + first_channel);
    }
  }
}

void advance_head(const FloatKernels& kernels, const Delta& op, Inputs in, const Tensor& out,
                  ops::StateRun run, int64_t head) {
  const ops::DeltaShape& shape = op.shape;
  // The state lives here while it is in no slot.
  const Scratch<float> working(shape.head_state_size());
  const auto place = [&](Delta::StateInput which, int64_t token) {
    float* slot = Delta::state_in(in, in[which].data<int32_t>()[token]);
    return slot != nullptr ? slot + head * shape.head_state_size() : working.get();
  };
  float* state = place(Delta::reads, run.first);
  if (state == working.get()) std::fill_n(state, shape.head_state_size(), 0.0F);

  for (int64_t first = run.first; first < run.end; first += max_delta_steps) {
    const int64_t count = std::min<int64_t>(max_delta_steps, run.end - first);
    DeltaStep steps[max_delta_steps];
    for (int64_t token = first; token < first + count; ++token) {
      const float* row = in[Delta::x].data<float>() + token * shape.input_width();
      const float* query = row + shape.key_head_of(head) * shape.key_size;
      const float* from = std::exchange(state, place(Delta::writes_to, token));
      steps[token - first] = {
          .query = query,
          .key = query + shape.key_width(),
          .value = row + 2 * shape.key_width() + head * shape.value_size,
          .alpha = static_cast<float>(op.alpha(in, token, head)),
          .beta = static_cast<float>(op.beta(in, token, head)),
          .from = from,
          .to = state,
          .out = out.data<float>() + token * shape.value_width() + head * shape.value_size};
    }
    kernels.delta_rule(steps, count, shape.key_size, shape.value_size, Delta::epsilon);
  }
}

}  // namespace

Algorithm simd_causal_conv(const InstructionSet& set) {
  const auto run = [kernels = set.floats](const Conv& op, Inputs in, Outputs out) {
    const std::vector<ops::StateRun> runs = Conv::runs(in);
    const int64_t parts = ceil_div(out[0].shape()[1], channels_per_task);
    parallel_for(std::ssize(runs) * parts, [&](int64_t i) {
      convolve_channels(*kernels, op, in, out[0], runs[i / parts], i % parts * channels_per_task);
    });
  };
  return make_algorithm<Conv>("simd", numerics_of(set), run);
}

Algorithm simd_gated_delta(const InstructionSet& set) {
  const auto run = [kernels = set.floats](const Delta& op, Inputs in, Outputs out) {
    const std::vector<ops::StateRun> runs = Delta::runs(in);
    const int64_t heads = op.shape.value_heads;
    parallel_for(std::ssize(runs) * heads, [&](int64_t i) {
      advance_head(*kernels, op, in, out[0], runs[i / heads], i % heads);
    });
  };
  return make_algorithm<Delta>("recurrence", numerics_of(set), run);
}

}  // namespace sprat::cpu
