#include "lab/core/run.h"
#include "lab/kit/labelled_graph.h"
#include "lab/kit/training.h"

namespace sprat::lab::node_classification {

// Two rings, one for each class, in which a node is linked to its next three. Its one feature is
// its class, as -1 or 1, under noise that is over three times as large.
LabelledGraph two_rings(int32_t each) {
  const int32_t count = 2 * each;
  const Tensor labels = (arange(count) >= each).to(DType::i32);
  std::vector<Edge> edges;
  std::vector<int32_t> split[2];
  for (int32_t node = 0; node < count; ++node) {
    for (int hop = 1; hop <= 3; ++hop)
      edges.emplace_back(node, node / each * each + (node + hop) % each);
    split[node % 3 == 0].push_back(node);
  }
  const Tensor values = 2 * labels - 1 + uniform({count}, -3.4, 3.4);
  return {{count, arange(count), labels * 0, values},
          1,
          2,
          edges,
          labels,
          tensor(split[0]),
          tensor(split[1])};
}

struct GraphNetwork : nn::Module {
  GraphNetwork(const LabelledGraph& of, std::span<const Edge> edges)
      : graph(of),
        mixing(normalised_adjacency(of.labels.size(0), edges)),
        first(of.feature_count, 16),
        second(16, of.class_count) {}

  nn::Members members() override { return {{"first", first}, {"second", second}}; }

  Tensor hidden() const {
    SparseMatrix features = graph.features;
    features.values = nn::functional::dropout(features.values, 0.5, is_training());
    return relu(mixing.times(features.times(first.weight.transpose(0, 1))) + first.bias);
  }
  Tensor logits() const {
    return mixing.times(second(nn::functional::dropout(hidden(), 0.5, is_training())));
  }

  const LabelledGraph& graph;
  SparseMatrix mixing;
  nn::Linear first;
  nn::Linear second;
};

void perform(Run& run) {
  const LabelledGraph graph = run.data().empty() ? two_rings(600) : read_citations(run.data());
  GraphNetwork linked(graph, graph.edges);
  GraphNetwork alone(graph, {});
  linked.to(run.device());
  alone.to(run.device());
  optim::AdamW of_linked(linked.parameters(), run.number("rate"), {.weight_decay = 0});
  optim::AdamW of_alone(alone.parameters(), run.number("rate"), {.weight_decay = 0});

  const auto step_of = [&](optim::Optimizer& optimizer, GraphNetwork& model) {
    model.train();
    const Tensor loss =
        nn::functional::cross_entropy(model.logits()[graph.train], graph.labels[graph.train]);
    return descend(optimizer, loss + 2.5e-4 * pow(model.first.weight, 2).sum());
  };
  const auto score = [&](GraphNetwork& model) {
    model.eval();
    return accuracy(model.logits()[graph.test], graph.labels[graph.test]);
  };
  run.train(
      {"with edges", "without"},
      [&] { return std::vector{step_of(of_linked, linked), step_of(of_alone, alone)}; },
      [&]() -> Picture {
        run.measure("accuracy", score(linked), "with edges");
        run.measure("accuracy", score(alone), "without");
        const Tensor labels = graph.labels[graph.test];
        return {
            Scatter{"Test nodes, with edges", principal_plane(linked.hidden()[graph.test]), labels},
            Scatter{"Without", principal_plane(alone.hidden()[graph.test]), labels}};
      });
  run.find("accuracy with edges", score(linked));
  run.find("accuracy without", score(alone));
  run.find("what the edges add", score(linked) - score(alone));
}

Experiment experiment() {
  return {.name = "node-classification",
          .topic = "search and graphs",
          .question = "How much do a node's neighbours say about it?",
          .about =
              "The same two layers train twice: as a graph convolution, which averages each "
              "node with its neighbours, and with no edges. The graph is two noisy rings, or "
              "with --data, the papers and citations of Cora.",
          .parameters = {steps(200, 1000), rate(0.01)},
          .metrics = {"loss", "accuracy"},
          .picture = "embeddings",
          .evidence = {at_least("accuracy with edges", 0.79), below("accuracy without", 0.62)},
          .evidence_without_data = {above("accuracy with edges", 0.9),
                                    above("what the edges add", 0.2)},
          .devices = Devices::any,
          .data = "cora",
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::node_classification
