// The operators that write and read the cache of keys and values.
#include <algorithm>
#include <numeric>

#include "sprat/ops/attention.h"
#include "sprat/ops/examples/catalogue.h"

namespace sprat {
namespace {

// Full of NaN, as a page that another sequence has used may be.
Tensor dirty_cache(const KvLayout& layout, int64_t pages) {
  Tensor cache(layout.stored(), {pages, layout.page_elements()});
  std::fill_n(cache.data<uint8_t>(), cache.bytes(), 0xFF);
  return cache;
}

Examples rotate_and_store_examples(Random& random) {
  Examples all;
  for (const CacheType type : {CacheType::f32, CacheType::f16, CacheType::q8_0, CacheType::tq4}) {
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
  int64_t width = 20;
  for (const auto& run : runs) width = std::max(width, ceil_div(run.second, page_positions));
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
           scoring.window != 0 ? random.tensor({layout.heads * group}, 3) : Tensor(), Tensor()},
          {0, 1, 2}};
}

// From one that hides all but the nearest keys to some under which every span counts.
Example with_slopes(Example example, int64_t heads) {
  std::vector<float> slopes = {0.8F};
  while (std::ssize(slopes) < heads) slopes.push_back(slopes.back() / 5);
  example.inputs[ops::PagedAttention::slopes] = Tensor::of(slopes);
  return example;
}

Examples paged_attention_examples(Random& random) {
  Examples all;
  for (const CacheType type : {CacheType::f32, CacheType::f16, CacheType::q8_0, CacheType::tq4}) {
    all.push_back(attention_example(random, {type, 1, 64}, 3, {{600, 601}}));
    all.push_back(attention_example(random, {type, 2, 6}, 1, {{0, 70}, {70, 71}, {0, 1}}));
    all.push_back(attention_example(random, {type, 1, 40}, 5, {{249, 262}, {511, 513}}));
    all.push_back(attention_example(random, {type, 2, 8}, 2, {{285, 310}, {0, 50}, {600, 601}},
                                    {.scale = 1, .cap = 2, .window = 41}));
    all.push_back(
        attention_example(random, {type, 1, 16}, 1, {{250, 270}}, {.scale = 1, .window = 1}));
    all.push_back(attention_example(random, {type, 1, 45, 37}, 7, {{255, 259}, {0, 3}}));
    all.push_back(attention_example(random, {type, 1, 128}, 4, {{60, 100}}, {.scale = 0.1F}));
    all.push_back(attention_example(random, {type, 1, 200}, 2, {{130, 131}}, {.scale = 0.1F}));
    all.push_back(with_slopes(
        attention_example(random, {type, 2, 24}, 3, {{245, 270}, {0, 3}, {600, 601}}), 6));
    all.push_back(with_slopes(attention_example(random, {type, 3, 8}, 1, {{280, 300}},
                                                {.scale = 1, .cap = 2, .window = 41}),
                              3));
  }
  return all;
}

Examples rotate_and_store_benchmarks(Random& random) {
  Examples all;
  const KvLayout layout = {CacheType::f16, 8, 128};
  for (const int64_t tokens : {1, 512}) {
    std::vector<int32_t> slots(tokens);
    std::iota(slots.begin(), slots.end(), 0);
    all.push_back({.op = shared(ops::RotateAndStore(layout)),
                   .inputs = {random.tensor({tokens, 2048}), random.tensor({tokens, 1024}),
                              random.tensor({tokens, 1024}), random.tensor({tokens, 2, 64}),
                              Tensor::of(slots), dirty_cache(layout, 512 / page_positions)},
                   .label = formatted("{} x 16/8 heads of 128, f16", tokens)});
  }
  return all;
}

Examples paged_attention_benchmarks(Random& random) {
  Examples all;
  for (const CacheType type : {CacheType::f16, CacheType::q8_0, CacheType::tq4}) {
    for (const auto& [first, end] : {std::pair(511, 512), {4095, 4096}, {0, 512}}) {
      Example example =
          attention_example(random, {type, 8, 128}, 2, {{first, end}}, {.scale = 0.088F});
      example.label = formatted("{} over {} x 16/8 heads of 128, {}", end - first, end,
                                type == CacheType::q8_0 ? "i8" : name_of(type));
      example.flops = 2.0 * 2048 * (end - first) * (first + end + 1);
      all.push_back(std::move(example));
    }
  }
  return all;
}

}  // namespace

Catalogue cache_catalogue() {
  return {{ops::RotateAndStore::id, rotate_and_store_examples, rotate_and_store_benchmarks},
          {ops::PagedAttention::id, paged_attention_examples, paged_attention_benchmarks}};
}

}  // namespace sprat
