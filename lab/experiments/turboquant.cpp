#include <cmath>

#include "lab/core/run.h"
#include "lab/kit/cached_vectors.h"
#include "lab/kit/training.h"
#include "lab/kit/vector_codec.h"
#include "sprat/base/stopwatch.h"

namespace sprat::lab::turboquant {

using Method = VectorCodec::Method;

constexpr std::string_view passage =
    "The ferry left at dawn, with forty sheep, two bicycles and the island's only doctor on "
    "board. \"Will the weather hold?\" she asked. The captain looked at the sky for a long time, "
    "and said that it would hold until they were too far out to turn back. By noon the wind had "
    "risen, the sheep had lain down in rows, and nobody wanted the soup. They saw the lighthouse "
    "at four. An hour later the whole village stood on the pier in the rain, to watch them land.";

struct Cost {
  double error;  ///< squared, as a share of each vector's energy
  double bits;   ///< for each value, with all that is stored beside the codes

  /// Beyond the least that any code needs for that error on normal values, by Shannon's bound.
  double wasted_bits() const { return bits + std::log2(error) / 2; }
};

struct Comparison {
  Cost uniform;
  Cost rotated;
  Cost codebook;
  Cost uniform_8_bits;
};

Cost measure(const VectorCodec& codec, const Tensor& x, const Tensor& queries, Table& table) {
  const Stopwatch stopwatch;
  const std::vector<uint8_t> bytes = codec.encode(x);
  const Tensor decoded = codec.decode(bytes, x.size(1));
  const double seconds = stopwatch.seconds();
  const Tensor miss = decoded - x;
  const Cost cost = {((miss * miss).sum(1) / ((x * x).sum(1) + 1e-30)).mean().item(),
                     8.0 * std::ssize(bytes) / x.shape().count()};
  table.rows.push_back(
      {codec.name(), formatted("{:.2f}", cost.bits), formatted("{:.1f}%", 100 * cost.bits / 16),
       formatted("{:.2e}", cost.error), formatted("{:.3g}", abs(miss).max().item()),
       formatted("{:.5f}", (unit_rows(x) * unit_rows(decoded)).sum(1).mean().item()),
       formatted("{:.3g}", abs((miss * queries).sum(1)).mean().item()),
       formatted("{:.1f}", 1e6 * seconds / x.size(0))});
  return cost;
}

void perform(Run& run) {
  Picture picture;
  const auto compare = [&](const std::string& title, const Tensor& x) {
    Table table = {
        .title = formatted("{}: {} vectors of {}", title, x.size(0), x.size(1)),
        .header = {"Method", "Bits", "Of f16", "Error", "Largest", "Cosine", "Score error", "µs"}};
    const Tensor queries = randn(x.shape());
    const auto cost = [&](Method method, int bits) {
      return measure({method, bits, run.seed()}, x, queries, table);
    };
    const Comparison costs = {cost(Method::uniform, 4), cost(Method::rotated, 4),
                              cost(Method::codebook, 4), cost(Method::uniform, 8)};
    cost(Method::rotated, 8);
    picture.emplace_back(table);
    return costs;
  };

  const Tensor at = arange(384);
  const Tensor waves = sin(at * 0.07 + rand({128, 1}) * 6.28) + 0.5 * cos(at * 0.31);
  const Tensor heights = where(rand({128, 4}) < 0.5, -8.0, 8.0);
  const Tensor places = 1.0 * (arange(0, 384, 97).unsqueeze(1) == at);
  const Tensor spiky = waves + 0.2 * randn({128, 384}) + matmul(heights, places);
  const Comparison spikes = compare("Waves with four spikes", spiky);
  run.find("spikes: rotated error over uniform", spikes.rotated.error / spikes.uniform.error);
  run.find("spikes: codebook error over rotated", spikes.codebook.error / spikes.rotated.error);

  const Tensor lone = 2048.0 * (arange(16384) == randint(0, 16384, {16, 1})) + randn({16, 16384});
  const Comparison huge = compare("Noise with one spike of 2,048", lone);
  run.find("one spike: rotated 4-bit error over uniform 8-bit",
           huge.rotated.error / huge.uniform_8_bits.error);

  const std::string model = run.option("model").value_or("builtin");
  const CachedVectors cached = cached_vectors(model, passage);
  for (const auto& [name, x] : {std::pair("keys", cached.keys), {"values", cached.values}}) {
    const Comparison real = compare(formatted("The {} of {}", name, model), x);
    run.find(formatted("{}: codebook error", name), real.codebook.error);
    run.find(formatted("{}: bits saved over uniform, for equal error", name),
             real.uniform.wasted_bits() - real.codebook.wasted_bits());
  }

  Plot plot = {.title = "What 4 bits miss of one spiky vector", .x_label = "element"};
  const Tensor one = spiky.slice(0, 0, 1);
  for (const VectorCodec codec :
       {VectorCodec{Method::uniform, 4}, {Method::codebook, 4, run.seed()}}) {
    plot.series.push_back({codec.name(), at, codec.decode(codec.encode(one), 384) - one});
  }
  picture.insert(picture.begin(), plot);
  run.show(picture);
}

Experiment experiment() {
  return {.name = "turboquant",
          .topic = "systems",
          .question = "Why does spinning a vector make it cheaper to store?",
          .about =
              "Even steps waste their levels on a few outliers. A random rotation shares those "
              "out, and leaves values that look normal, for which the best 16 levels are known. "
              "That is the cache of --kv tq4. Sizes count every stored byte; Error is the squared "
              "error as a share of the vector's energy, and Score error is that of its product "
              "with a random query. To compare unequal sizes, a bit is taken to quarter the error.",
          .options = {{"model", "The model whose keys and values are packed (default: builtin)"}},
          .picture = "quantisation_error",
          .evidence = {below("spikes: rotated error over uniform", 0.5),
                       below("spikes: codebook error over rotated", 0.85),
                       below("one spike: rotated 4-bit error over uniform 8-bit", 0.2),
                       below("keys: codebook error", 0.01),
                       above("keys: bits saved over uniform, for equal error", 0.1),
                       below("values: codebook error", 0.01),
                       above("values: bits saved over uniform, for equal error", 0.1)},
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::turboquant
