// Examples of the operators that read or write a cache.
#include <algorithm>

#include "ops/examples.h"
#include "sprat/ops/attention.h"
#include "sprat/ops/recurrent.h"
#include "support/random.h"

namespace sprat {
namespace {

// Full of NaN, as a page that another sequence has used may be.
Tensor dirty_cache(const KvLayout& layout, int64_t pages) {
  Tensor cache(layout.type, {pages, layout.page_elements()});
  std::fill_n(cache.data<uint8_t>(), cache.bytes(), 0xFF);
  return cache;
}

Examples rotate_and_store_examples(Random& random) {
  Examples all;
  for (const DType type : {DType::f32, DType::f16, DType::i8}) {
    for (const auto& [size, pairs] : {std::pair(64, 32), {22, 5}, {6, 0}, {40, 4}}) {
      const KvLayout layout = {type, 2, size, size == 40 ? 32 : 0};
      constexpr int64_t tokens = 41;
      std::vector<int32_t> slots(tokens);
      for (int i = 0; i < tokens; ++i) slots[i] = (50 + i * 7) % (3 * page_positions);
      all.push_back({shared(ops::RotateAndStore(layout)),
                     {random.tensor({tokens, 4 * size}), random.tensor({tokens, 2 * size}),
                      layout.latent() ? Tensor() : random.tensor({tokens, 2 * size}),
                      pairs > 0 ? random.tensor({tokens, 2, pairs}) : Tensor(), Tensor::of(slots),
                      dirty_cache(layout, 3)},
                     {0, 1, 2, 3, 4}});
    }
  }
  Example queries_only = all.front();
  queries_only.inputs[ops::RotateAndStore::keys] = Tensor();
  all.push_back(queries_only);
  return all;
}

// Each run is the positions [first, end) of a sequence of its own, whose pages are scattered.
Example attention_example(Random& random, const KvLayout& layout, int64_t group,
                          const std::vector<std::pair<int, int>>& runs,
                          const ops::Scoring& scoring = {.scale = 0.4F}) {
  constexpr int64_t width = 20;
  const int64_t pages = width * std::ssize(runs);
  std::vector<int32_t> table(pages);
  for (int i = 0; i < pages; ++i) table[i] = static_cast<int32_t>(i * 7 % pages);
  const Tensor cache = dirty_cache(layout, pages);

  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;
  for (int sequence = 0; const auto& [first, end] : runs) {
    for (int at = 0; at < end; ++at) {
      const int64_t slot =
          table[sequence * width + at / page_positions] * page_positions + at % page_positions;
      for (int64_t head = 0; head < layout.heads; ++head) {
        layout.write(cache, slot, head, random.floats(layout.head_size).data(),
                     random.floats(layout.head_size).data());
      }
      if (at < first) continue;
      positions.push_back(at);
      sequences.push_back(sequence);
    }
    std::fill_n(&table[sequence++ * width], scoring.first_seen(first) / page_positions, -1);
  }
  return {shared(ops::PagedAttention(layout, scoring)),
          {random.tensor({std::ssize(positions), layout.heads * group * layout.head_size}),
           Tensor::of(positions), Tensor::of(sequences),
           Tensor::of(table).reshaped({std::ssize(runs), width}), cache,
           scoring.window != 0 ? random.tensor({layout.heads * group}, 3) : Tensor()},
          {0, 1, 2}};
}

Examples paged_attention_examples(Random& random) {
  Examples all;
  for (const DType type : {DType::f32, DType::f16, DType::i8}) {
    all.push_back(attention_example(random, {type, 1, 64}, 3, {{600, 601}}));
    all.push_back(attention_example(random, {type, 2, 6}, 1, {{0, 70}, {70, 71}, {0, 1}}));
    all.push_back(attention_example(random, {type, 1, 40}, 5, {{249, 262}, {511, 513}}));
    all.push_back(attention_example(random, {type, 2, 8}, 2, {{285, 310}, {0, 50}, {600, 601}},
                                    {.scale = 1, .cap = 2, .window = 41}));
    all.push_back(
        attention_example(random, {type, 1, 16}, 1, {{250, 270}}, {.scale = 1, .window = 1}));
    all.push_back(attention_example(random, {type, 1, 45, 37}, 7, {{255, 259}, {0, 3}}));
  }
  return all;
}

// Three runs: from a slot and back into it with a snapshot on the way, from zeros, and of one
// token.
std::vector<std::variant<Tensor, Weight>> recurrent_inputs(Random& random, int64_t width,
                                                           Tensor states) {
  constexpr int64_t tokens = 41;
  std::vector<int32_t> reads(tokens, running_state);
  std::vector<int32_t> writes(tokens, no_slot);
  reads[0] = writes[36] = 2;
  writes[1] = 4;
  writes[19] = 0;
  reads[37] = fresh_state;
  reads[40] = 3;
  writes[40] = 1;
  return {random.tensor({tokens, width}), std::move(states), Tensor::of(reads), Tensor::of(writes)};
}

Examples causal_conv_examples(Random& random) {
  Examples all;
  for (const auto& [channels, taps] : {std::pair(5, 2), {1100, 4}}) {
    auto inputs = recurrent_inputs(random, channels, random.tensor({5, channels * (taps - 1)}));
    inputs.insert(inputs.end(), {random.tensor({taps, channels}),
                                 taps == 2 ? random.tensor({channels}) : Tensor()});
    all.push_back(
        {shared(ops::CausalConv(taps == 2 ? Activation::none : Activation::silu)), inputs});
  }
  return all;
}

Examples gated_delta_examples(Random& random) {
  Examples all;
  for (const ops::DeltaShape shape : {ops::DeltaShape{2, 19, 6, 37, true}, {2, 32, 4, 64, false}}) {
    const Tensor states = random.tensor({5, shape.state_size()});
    for (int64_t i = 0; i < states.shape().count(); ++i) {
      const int64_t strip = i / (shape.key_size * delta_strip) % shape.strips();
      if (strip * delta_strip + i % delta_strip >= shape.value_size) states.data<float>()[i] = 0;
    }
    std::vector<float> rates = random.floats(shape.value_heads);
    for (float& rate : rates) rate *= -rate;
    auto inputs = recurrent_inputs(random, shape.input_width(), states);
    const Shape each = {std::get<Tensor>(inputs[0]).shape()[0], shape.value_heads};
    inputs.insert(inputs.end(), {random.tensor(each, 3), random.tensor(each, 3), Tensor::of(rates),
                                 random.tensor({shape.value_heads})});
    all.push_back({shared(ops::GatedDelta(shape)), inputs});
  }
  return all;
}

}  // namespace

Examples stateful_examples(std::string_view op) {
  Random random;
  if (op == ops::RotateAndStore::id) return rotate_and_store_examples(random);
  if (op == ops::PagedAttention::id) return paged_attention_examples(random);
  if (op == ops::CausalConv::id) return causal_conv_examples(random);
  if (op == ops::GatedDelta::id) return gated_delta_examples(random);
  return {};
}

}  // namespace sprat
