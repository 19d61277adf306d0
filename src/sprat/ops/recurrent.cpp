#include "sprat/ops/recurrent.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/function_ref.h"

namespace sprat::ops {
namespace {

// Calls `advance(token, state)` for each token. A state is f32 between tokens, as it is in a slot.
void for_each_state(Inputs in, FunctionRef<void(int64_t, std::vector<float>&)> advance) {
  using Op = RecurrentOperator;
  for (const auto& [first, end] : Op::runs(in)) {
    std::vector<float> state(in[Op::states].shape()[1]);
    if (const float* stored = Op::state_in(in, in[Op::reads].data<int32_t>()[first])) {
      std::copy_n(stored, state.size(), state.begin());
    }
    for (int64_t token = first; token < end; ++token) {
      advance(token, state);
      if (float* slot = Op::state_in(in, in[Op::writes_to].data<int32_t>()[token])) {
        std::ranges::copy(state, slot);
      }
    }
  }
}

std::vector<double> unit_vector(const float* values, int64_t size) {
  std::vector<double> unit(values, values + size);
  double squares = GatedDelta::epsilon;
  for (const double value : unit) squares += value * value;
  for (double& value : unit) value /= std::sqrt(squares);
  return unit;
}

}  // namespace

std::vector<StateRun> RecurrentOperator::runs(Inputs in) {
  const int64_t slots = in[states].shape()[0];
  std::vector<StateRun> found;
  for (int64_t token = 0; token < in[x].shape()[0]; ++token) {
    const int32_t source = in[reads].data<int32_t>()[token];
    const int32_t target = in[writes_to].data<int32_t>()[token];
    if (target != no_slot) checked_index(target, slots, "slot");
    if (source == running_state && token > 0) {
      ++found.back().end;
    } else {
      if (source != fresh_state) checked_index(source, slots, "slot");
      found.push_back({token, token + 1});
    }
  }
  return found;
}

float* RecurrentOperator::state_in(Inputs in, int32_t slot) {
  return slot < 0 ? nullptr : in[states].data<float>() + slot * in[states].shape()[1];
}

void RecurrentOperator::expect_states(Inputs in, int64_t state_size) const {
  expect_tensor(in[states], "states", DType::f32, {any, state_size});
  expect_tensor(in[reads], "reads", DType::i32, {in[x].shape()[0]});
  expect_tensor(in[writes_to], "writes", DType::i32, {in[x].shape()[0]});
}

std::vector<TensorType> CausalConv::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[x], "x", DType::f32, {any, any});
  const int64_t taps = expect_tensor(in[weight], "weight", DType::f32, {any, shape[1]})[0];
  if (taps < 2 || taps > max_taps) {
    fail(Fault::argument, "{} takes from 2 to {} taps, not {}", id, max_taps, taps);
  }
  if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {shape[1]});
  expect_states(in, (taps - 1) * shape[1]);
  return {{DType::f32, shape}};
}

void CausalConv::reference(Inputs in, Outputs out) const {
  const int64_t channels = in[x].shape()[1];
  for_each_state(in, [&](int64_t token, std::vector<float>& rows) {
    const float* row = in[x].data<float>() + token * channels;
    rows.insert(rows.end(), row, row + channels);
    for (int64_t channel = 0; channel < channels; ++channel) {
      double sum = in[bias].present() ? in[bias].data<float>()[channel] : 0;
      for (int64_t at = channel; at < std::ssize(rows); at += channels) {
        sum += double{in[weight].data<float>()[at]} * rows[at];
      }
      out[0].data<float>()[token * channels + channel] =
          static_cast<float>(activate(activation, sum));
    }
    rows.erase(rows.begin(), rows.begin() + channels);
  });
}

std::vector<TensorType> GatedDelta::infer(Inputs in) const {
  expect_count(in, input_count);
  if (std::min({shape.key_heads, shape.key_size, shape.value_heads, shape.value_size}) < 1 ||
      shape.value_heads % shape.key_heads != 0) {
    fail(Fault::argument, "{}: {} value heads of {} cannot share {} key heads of {}", id,
         shape.value_heads, shape.value_size, shape.key_heads, shape.key_size);
  }
  const int64_t tokens = expect_tensor(in[x], "x", DType::f32, {any, shape.input_width()})[0];
  expect_tensor(in[a], "a", DType::f32, {tokens, shape.value_heads});
  expect_tensor(in[b], "b", DType::f32, {tokens, shape.value_heads});
  expect_tensor(in[rates], "rates", DType::f32, {shape.value_heads});
  expect_tensor(in[a_bias], "a_bias", DType::f32, {shape.value_heads});
  expect_states(in, shape.state_size());
  return {{DType::f32, {tokens, shape.value_width()}}};
}

double GatedDelta::alpha(Inputs in, int64_t token, int64_t head) const {
  const double step = double{in[a].data<float>()[token * shape.value_heads + head]} +
                      in[a_bias].data<float>()[head];
  const double softplus = std::max(step, 0.0) + std::log1p(std::exp(-std::abs(step)));
  return std::exp(in[rates].data<float>()[head] * softplus);
}

double GatedDelta::beta(Inputs in, int64_t token, int64_t head) const {
  return activate(Activation::sigmoid, in[b].data<float>()[token * shape.value_heads + head]);
}

void GatedDelta::reference(Inputs in, Outputs out) const {
  const int64_t size = shape.key_size;
  for_each_state(in, [&](int64_t token, std::vector<float>& state) {
    const float* row = in[x].data<float>() + token * shape.input_width();
    for (int64_t at = 0; at < shape.value_width(); ++at) {
      const int64_t head = at / shape.value_size;
      const int64_t j = at % shape.value_size;
      const auto q = unit_vector(row + shape.key_head_of(head) * size, size);
      const auto k = unit_vector(row + shape.key_width() + shape.key_head_of(head) * size, size);
      float* stored =
          &state[(head * shape.strips() + j / delta_strip) * size * delta_strip + j % delta_strip];

      const double decay = alpha(in, token, head);
      double recalled = 0;
      for (int64_t i = 0; i < size; ++i) recalled += decay * stored[i * delta_strip] * k[i];
      const double change = beta(in, token, head) * (row[2 * shape.key_width() + at] - recalled);
      double result = 0;
      for (int64_t i = 0; i < size; ++i) {
        const double updated = decay * stored[i * delta_strip] + k[i] * change;
        stored[i * delta_strip] = static_cast<float>(updated);
        result += updated * q[i] / std::sqrt(size);
      }
      out[0].data<float>()[token * shape.value_width() + at] = static_cast<float>(result);
    }
  });
}

}  // namespace sprat::ops
