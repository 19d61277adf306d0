#include "lab/core/run.h"
#include "lab/kit/training.h"
#include "lab/kit/vocabulary.h"

namespace sprat::lab::text_classifier {

struct Classifier : nn::Module {
  explicit Classifier(int64_t vocabulary) : embedding(vocabulary, 8) {}

  nn::Members members() override {
    return {{"embedding", embedding}, {"block", block}, {"head", head}};
  }

  Tensor operator()(const Tensor& tokens, const Tensor& is_padding) const {
    const Tensor mixed = block(embedding(tokens), {.key_padding_mask = is_padding});
    const Tensor counts = (1.0 - is_padding).unsqueeze(2);
    return head((mixed * counts).sum(1) / counts.sum(1));
  }

  nn::Embedding embedding;
  nn::TransformerEncoderLayer block{
      8, 2, {.dim_feedforward = 16, .dropout = 0, .norm_first = true}};
  nn::Linear head{8, 2};
};

void perform(Run& run) {
  // The first half are praise.
  const Words phrases = {"good _ _ _",      "very good _ _",  "a fine film _",   "not bad _ _",
                         "not very dull _", "not a bad film", "bad _ _ _",       "very dull _ _",
                         "a bad film _",    "not good _ _",   "not very fine _", "not a good film"};
  Vocabulary vocabulary;
  vocabulary.encode("_");
  const Tensor tokens = tensor(vocabulary.encode(join(phrases, " ")), {12, 4});
  const Tensor is_padding = (tokens == 0).to(run.device());
  const Tensor labels = (arange(12) < 6).to(DType::i32);
  Classifier model(vocabulary.size());
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  const auto step = [&] {
    return descend(optimizer, nn::functional::cross_entropy(model(tokens, is_padding), labels));
  };
  const Losses losses = run.train(step, [&]() -> Picture {
    return {Heatmap{
        "Is it praise?", softmax(model(tokens, is_padding), 1), "", phrases, "", {"no", "yes"}}};
  });
  run.find("loss, last over first", losses.ratio());
  run.find("accuracy", accuracy(model(tokens, is_padding), labels));
  const Tensor junk = where(tokens == 0, randint(1, vocabulary.size(), {12, 4}), tokens);
  run.find("change with other padding",
           abs(softmax(model(junk, is_padding), 1) - softmax(model(tokens, is_padding), 1)).max());
}

Experiment experiment() {
  return {.name = "text-classifier",
          .topic = "text",
          .question = "How does a model learn that \"not bad\" is good?",
          .about =
              "No sum of a score for each word can, since \"not\" raises one phrase and lowers "
              "another. One block of attention lets the words change each other before they "
              "are averaged. The accuracy is on the phrases that it trained on.",
          .parameters = {steps(100, 1000), rate(0.018)},
          .metrics = {"loss"},
          .picture = "probabilities",
          .evidence = {below("loss, last over first", 0.1), equals("accuracy", 1),
                       below("change with other padding", 1e-6)},
          .devices = Devices::resident,
          .run = perform};
}

}  // namespace sprat::lab::text_classifier
