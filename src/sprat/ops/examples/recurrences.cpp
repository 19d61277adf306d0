// The operators that carry a state from token to token.
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/gated_delta_backward.h"

namespace sprat {
namespace {

// Three runs: from a slot and back into it with a snapshot on the way, from zeros, and of one
// token. Any further tokens lengthen the second.
std::vector<std::variant<Tensor, Weight>> recurrent_inputs(Random& random, int64_t width,
                                                           Tensor states, int64_t tokens = 41) {
  std::vector<int32_t> reads(tokens, running_state);
  std::vector<int32_t> writes(tokens, no_slot);
  reads[0] = writes[36] = 2;
  writes[1] = 4;
  writes[19] = 0;
  reads[37] = fresh_state;
  reads.back() = 3;
  writes.back() = 1;
  return {random.tensor({tokens, width}), std::move(states), Tensor::of(reads), Tensor::of(writes)};
}

Examples causal_conv_examples(Random& random) {
  Examples all;
  for (const auto& [channels, taps] : {std::pair(5, 2), {1100, 4}, {33, 7}}) {
    auto inputs = recurrent_inputs(random, channels, random.tensor({5, channels * (taps - 1)}),
                                   taps == 7 ? 300 : 41);
    inputs.insert(inputs.end(), {random.tensor({taps, channels}),
                                 taps == 2 ? random.tensor({channels}) : Tensor()});
    all.push_back(
        {shared(ops::CausalConv(taps == 2 ? Activation::none : Activation::silu)), inputs});
  }
  return all;
}

Examples gated_delta_examples(Random& random) {
  Examples all;
  constexpr ops::DeltaShape shapes[] = {
      {2, 19, 6, 37, true}, {2, 32, 4, 64, false}, {1, 150, 1, 5}, {1, 260, 2, 5}};
  for (const ops::DeltaShape& shape : shapes) {
    const Tensor states = random.tensor({5, shape.state_size()});
    for (int64_t i = 0; i < states.shape().count(); ++i) {
      const int64_t strip = i / (shape.key_size * delta_strip) % shape.strips();
      if (strip * delta_strip + i % delta_strip >= shape.value_size) states.data<float>()[i] = 0;
    }
    std::vector<float> rates = random.floats(shape.value_heads);
    for (float& rate : rates) rate *= -rate;
    auto inputs =
        recurrent_inputs(random, shape.input_width(), states, shape.key_heads == 1 ? 70 : 41);
    const Shape each = {std::get<Tensor>(inputs[0]).shape()[0], shape.value_heads};
    inputs.insert(inputs.end(), {random.tensor(each, 3), random.tensor(each, 3), Tensor::of(rates),
                                 random.tensor({shape.value_heads})});
    all.push_back({shared(ops::GatedDelta(shape)), inputs});
  }
  return all;
}

// One run, which starts from zeros so that repeating the call repeats its work.
Example recurrent_benchmark(std::shared_ptr<const Operator> op, const Tensor& x, int64_t state_size,
                            std::initializer_list<Tensor> parameters) {
  std::vector<int32_t> reads(x.shape()[0], running_state);
  std::vector<int32_t> writes(x.shape()[0], no_slot);
  reads.front() = fresh_state;
  writes.back() = 0;
  const Tensor states = Tensor::of(std::vector<float>(state_size)).reshaped({1, state_size});
  Example example = {.op = std::move(op),
                     .inputs = {x, states, Tensor::of(reads), Tensor::of(writes)},
                     .label = x.shape().text()};
  example.inputs.insert(example.inputs.end(), parameters.begin(), parameters.end());
  return example;
}

Examples recurrent_benchmarks(Random& random) {
  Examples all;
  const ops::DeltaShape shape = {16, 128, 16, 128};
  const int64_t width = shape.input_width();
  const Tensor rates = Tensor::of(std::vector<float>(16, -0.1F));
  for (const int64_t tokens : {1, 512}) {
    const Tensor x = random.tensor({tokens, width});
    all.push_back(recurrent_benchmark(shared(ops::CausalConv(Activation::silu)), x, 3 * width,
                                      {random.tensor({4, width}), Tensor()}));
    all.push_back(recurrent_benchmark(
        shared(ops::GatedDelta(shape)), x, shape.state_size(),
        {random.tensor({tokens, 16}), random.tensor({tokens, 16}), rates, random.tensor({16})}));
  }
  return all;
}

template <Examples (*Forward)(Random&)>
Examples delta_backward_of(Random& random) {
  Examples all = Forward(random);
  for (Example& example : all) {
    if (example.op->name() != ops::GatedDelta::id) continue;
    const Shape result = example.op->infer(example.operands())[0].shape;
    example.inputs.emplace_back(random.tensor(result));
    example.op =
        shared(ops::GatedDeltaBackward(static_cast<const ops::GatedDelta&>(*example.op).shape));
    // The decay's gradient may be found as a running sum of larger terms that cancel.
    example.tolerance *= 10;
  }
  return all;
}

}  // namespace

Catalogue recurrence_catalogue() {
  return {{ops::CausalConv::id, causal_conv_examples, recurrent_benchmarks},
          {ops::GatedDelta::id, gated_delta_examples, recurrent_benchmarks},
          {ops::GatedDeltaBackward::id, delta_backward_of<gated_delta_examples>,
           delta_backward_of<recurrent_benchmarks>}};
}

}  // namespace sprat
