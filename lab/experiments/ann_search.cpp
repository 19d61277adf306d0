#include "lab/core/run.h"
#include "lab/kit/retrieval.h"
#include "lab/kit/training.h"
#include "sprat/base/stopwatch.h"

namespace sprat::lab::ann_search {

void perform(Run& run) {
  const auto around = [&](const Tensor& clusters) {
    const Tensor offsets = run.number("spread") * randn({clusters.size(0), 8});
    return (eye(8)[clusters] + offsets).to(run.device());
  };
  const Tensor clusters = (arange(256) / 32).to(DType::i32);
  const Tensor vectors = around(clusters);
  const Tensor queries = around(randint(0, 8, {24}));
  const ExactIndex exact(vectors);
  const InvertedFile lists(vectors, 8);

  struct Outcome {
    double recall = 0;
    double compared = 0;
  };
  Table table = {.title = "For each query", .header = {"search", "recall at 5", "compared", "ns"}};
  const auto outcome_of = [&](const std::string& name, const auto& search) {
    Outcome mean;
    double seconds = 0;
    for (int64_t i = 0; i < 24; ++i) {
      const Stopwatch stopwatch;
      const Neighbours found = search(queries[i]);
      seconds += stopwatch.seconds();
      mean.recall += recall(found, exact.search(queries[i], 5));
      mean.compared += static_cast<double>(found.compared);
    }
    mean = {mean.recall / 24, mean.compared / 24};
    table.rows.push_back({name, formatted("{:.3f}", mean.recall),
                          formatted("{:.0f}", mean.compared),
                          formatted("{:.0f}", 1e9 * seconds / 24)});
    return mean;
  };
  outcome_of("exact", [&](const Tensor& query) { return exact.search(query, 5); });
  const Outcome one = outcome_of("1 list", [&](const Tensor& x) { return lists.search(x, 5, 1); });
  const Outcome three =
      outcome_of("3 lists", [&](const Tensor& x) { return lists.search(x, 5, 3); });

  run.show({table, Scatter{"The vectors, flattened", principal_plane(vectors), clusters}});
  run.find("recall from 1 list", one.recall);
  run.find("vectors compared in 1 list", one.compared);
  run.find("recall gained from 3", three.recall - one.recall);
  run.find("further vectors compared", three.compared - one.compared);
}

Experiment experiment() {
  return {.name = "ann-search",
          .topic = "search and graphs",
          .question = "How much of a search can be skipped?",
          .about =
              "An inverted file sorts 256 vectors into 8 lists by k-means, and opens only the "
              "lists nearest to a query. Widen the clusters until one list is no longer enough.",
          .parameters = {{"spread", "Width of a cluster", Parameter::Kind::number, 0.15, 0.01, 1}},
          .picture = "embeddings",
          .evidence = {above("recall from 1 list", 0.95), below("vectors compared in 1 list", 64),
                       at_least("recall gained from 3", 0), above("further vectors compared", 0)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::ann_search
