// Usage: lab_pieces PIECE IN OUT. Gives a piece of lab/kit/ the tensors of one safetensors file,
// and saves in another what it computes, with the gradients of its loss.
#include <map>

#include "lab/kit/crf.h"
#include "lab/kit/ctc.h"
#include "lab/kit/graph.h"
#include "lab/kit/replay.h"
#include "lab/kit/retrieval.h"
#include "lab/kit/skip_gram.h"
#include "lab/kit/training.h"

namespace sprat::lab {
namespace {

std::vector<int32_t> integers(const Tensor& x) { return x.to_vector<int32_t>(); }

StateDict crf(StateDict& in) {
  Crf model(1);
  model.start = in["start"], model.transitions = in["transitions"], model.end = in["end"];
  return {
      {"loss", model.negative_log_likelihood(in["emissions"], in["tags"], integers(in["lengths"]))},
      {"path", tensor(model.viterbi(in["emissions"][0]))}};
}

StateDict ctc(StateDict& in) {
  const Tensor heard = log_softmax(in["logits"], 1);
  return {{"loss", ctc_loss(heard, integers(in["target"]))},
          {"greedy", tensor(ctc_greedy(heard))},
          {"beam", tensor(ctc_beam_search(heard, 10000))}};
}

StateDict graph(StateDict& in) {
  std::vector<Edge> edges;
  const std::vector<int32_t> ends = integers(in["edges"]);
  for (size_t i = 0; i < ends.size(); i += 2) edges.emplace_back(ends[i], ends[i + 1]);
  return {{"loss", sin(normalised_adjacency(in["x"].size(0), edges).times(in["x"])).sum()}};
}

StateDict skip_gram(StateDict& in) {
  const Sentence sentences[] = {integers(in["one"]), integers(in["other"])};
  SkipGram model(1, 1);
  model.words = in["words"], model.contexts = in["contexts"];
  const Tensor pairs = skip_gram_pairs(sentences, 2);
  const Tensor negatives =
      NegativeSampler(sentences, model.words.size(0)).draw({pairs.size(0), 2000});
  return {{"loss", model.loss(pairs, negatives.slice(1, 0, 3))},
          {"pairs", pairs},
          {"negatives", negatives}};
}

StateDict retrieval(StateDict& in) {
  const InvertedFile lists(in["a"], 4);
  const Neighbours near = lists.search(in["b"][0], 5, 1);
  return {{"loss", info_nce(in["a"], in["b"], 0.3)},
          {"exact", tensor(ExactIndex(in["a"]).search(in["b"][0], 5).rows)},
          {"all_lists", tensor(lists.search(in["b"][0], 5, 4).rows)},
          {"one_list", tensor(near.rows)},
          {"compared", full({}, static_cast<double>(near.compared))},
          {"plane", principal_plane(in["a"] * arange(in["a"].size(1)))}};
}

StateDict replay(StateDict& in) {
  ReplayBuffer memory(4);
  for (int32_t i = 0; i < 6; ++i) memory.add({i, i % 2, 0.5F * i, 5 - i, i % 3 == 0});
  const std::vector<Transition> batch = memory.sample(100);
  std::vector<int32_t> states;
  states.reserve(batch.size());
  for (const Transition& each : batch) states.push_back(each.state);
  nn::Linear online(1, 1, false);
  nn::Linear target(1, 1, false);
  online.weight = in["online"], target.weight = in["target"];
  return {{"loss", dqn_loss(online, target, eye(6), batch, 0.9)}, {"states", tensor(states)}};
}

}  // namespace
}  // namespace sprat::lab

int main(int /*count*/, char** arguments) {
  using namespace sprat;
  using namespace sprat::lab;
  const std::map<std::string, StateDict (*)(StateDict&)> pieces = {{"crf", crf},
                                                                   {"ctc", ctc},
                                                                   {"graph", graph},
                                                                   {"replay", replay},
                                                                   {"retrieval", retrieval},
                                                                   {"skip_gram", skip_gram}};
  StateDict in = load_file(arguments[2]);
  for (auto& [name, x] : in) {
    if (x.type() == DType::f32) x.requires_grad_();
  }
  StateDict out = pieces.at(arguments[1])(in);
  out["loss"].backward();
  for (const auto& [name, x] : in) {
    if (x.requires_grad() && x.grad().defined()) out["of " + name] = x.grad();
  }
  save_file(out, arguments[3]);
}
