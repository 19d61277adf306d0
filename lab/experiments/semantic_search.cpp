#include "lab/core/run.h"
#include "lab/kit/retrieval.h"
#include "lab/kit/training.h"
#include "lab/kit/vocabulary.h"

namespace sprat::lab::semantic_search {

// A row of counts for each text. All have equally many words.
Tensor bags_of_words(const Words& texts, Vocabulary& vocabulary, const std::string& device) {
  const Tensor words = tensor(vocabulary.encode(join(texts, " "))).reshape({std::ssize(texts), -1});
  return eye(vocabulary.size())[words].sum(1).to(device);
}

void perform(Run& run) {
  const Words titles = {"proving sourdough loaves", "patching inner tubes",
                        "pruning rose bushes",      "tuning guitar strings",
                        "filing yearly returns",    "brewing loose leaves"};
  const Words asked = {"how bake bread",  "how fix bicycle", "how trim garden",
                       "how play chords", "how pay tax",     "how make tea"};
  const Words reworded = {"bread bake",  "bicycle fix", "garden trim",
                          "chords play", "tax pay",     "tea make"};
  Vocabulary of_titles;
  Vocabulary of_queries;
  const Tensor documents = bags_of_words(titles, of_titles, run.device());
  const Tensor queries = bags_of_words(asked, of_queries, run.device());
  const Tensor new_queries = bags_of_words(reworded, of_queries, run.device());

  nn::Linear read_query(of_queries.size(), 6, false);
  nn::Linear read_document(of_titles.size(), 6, false);
  read_query.to(run.device());
  read_document.to(run.device());
  optim::SGD optimizer({read_query.weight, read_document.weight}, run.number("rate"));

  const auto similarities = [&] {
    return cosines(read_query(new_queries), read_document(documents));
  };
  const Losses losses = run.train(
      [&] {
        return descend(optimizer, info_nce(read_query(queries), read_document(documents), 0.2));
      },
      [&]() -> Picture {
        return {Heatmap{"Cosines", similarities(), "reworded query", reworded, "document", titles}};
      });
  const Tensor found = similarities().to("cpu");
  const Tensor ranks = (found >= (found * eye(6)).sum(1, true)).sum(1);
  run.find("loss, last over first", losses.ratio());
  run.find("recall at 1", (ranks == 1).mean());
  run.find("mean reciprocal rank", (1 / ranks).mean());
}

Experiment experiment() {
  return {.name = "semantic-search",
          .topic = "search and graphs",
          .question = "Can a query find a document with which it shares no word?",
          .about =
              "Two encoders map queries and documents into one space. The InfoNCE loss asks each "
              "to pick its partner from the batch, so every other pair is a free negative. The "
              "queries of the test are those of training, less a word: what links them to the "
              "titles is learned from the pairs alone.",
          .parameters = {steps(40, 200), rate(0.12)},
          .metrics = {"loss"},
          .picture = "semantic_similarity",
          .evidence = {below("loss, last over first", 0.1), equals("recall at 1", 1),
                       equals("mean reciprocal rank", 1)},
          .devices = Devices::resident,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::semantic_search
