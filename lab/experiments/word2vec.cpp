#include "lab/core/run.h"
#include "lab/kit/retrieval.h"
#include "lab/kit/skip_gram.h"
#include "lab/kit/training.h"
#include "lab/kit/vocabulary.h"

namespace sprat::lab::word2vec {

void perform(Run& run) {
  Vocabulary vocabulary;
  std::vector<Sentence> sentences;
  for (const char* topic : {"oven bread flour salt butter dough crust yeast",
                            "sail mast wave harbour anchor tide deck rope",
                            "violin chord tune choir drum rhythm flute song"}) {
    const Tensor words = tensor(vocabulary.encode(topic));
    for (int i = 0; i < 12; ++i) {
      sentences.push_back(words[randperm(8).slice(0, 0, 4)].to_vector<int32_t>());
    }
  }
  const Tensor topics = (arange(24) / 8).to(DType::i32);
  const Tensor pairs = skip_gram_pairs(sentences, 2);
  const NegativeSampler sampler(sentences, vocabulary.size());
  SkipGram model(vocabulary.size(), 10);
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  const auto mean_cosine = [&](const Tensor& chosen) {
    return ((cosines(model.words, model.words).to("cpu") * chosen).sum() / chosen.sum()).item();
  };
  const Tensor related = (topics == topics.unsqueeze(1)) - eye(24);
  const Tensor unrelated = (topics != topics.unsqueeze(1)) * 1.0;
  const double at_first = mean_cosine(related);
  run.train([&] { return descend(optimizer, model.loss(pairs, sampler.draw({pairs.size(0), 3}))); },
            [&]() -> Picture {
              run.measure("cosine", mean_cosine(related), "related");
              run.measure("cosine", mean_cosine(unrelated), "unrelated");
              return {Scatter{"The words' vectors, flattened", principal_plane(model.words), topics,
                              vocabulary.words()}};
            });
  run.find("rise of related words' cosine", mean_cosine(related) - at_first);
  run.find("its lead over unrelated words'", mean_cosine(related) - mean_cosine(unrelated));
}

Experiment experiment() {
  return {.name = "word2vec",
          .topic = "text",
          .question = "Can a word's company alone tell what it means?",
          .about =
              "Each word's vector learns to tell its real neighbours from random words. The "
              "sentences come from three topics, which the model is never told of.",
          .parameters = {steps(180, 1000), rate(0.035)},
          .metrics = {"loss", "cosine"},
          .picture = "embeddings",
          .evidence = {above("rise of related words' cosine", 0.1),
                       above("its lead over unrelated words'", 0.25)},
          .devices = Devices::resident,
          .run = perform};
}

}  // namespace sprat::lab::word2vec
