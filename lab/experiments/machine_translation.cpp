#include "lab/core/run.h"
#include "lab/kit/beam_search.h"
#include "lab/kit/training.h"
#include "lab/kit/vocabulary.h"

namespace sprat::lab::machine_translation {

constexpr int32_t stop = 15;  // the full stop, in both languages
constexpr int64_t width = 16;

// All 243 sentences of a small grammar, in a random order, with three words for each of five roles.
struct Corpus {
  Corpus() {
    english.encode("my your her cat dog wolf sees wants eats fresh white hard bread cheese rice .");
    spanish.encode("mi tu su gato perro lobo ve quiere come fresco blanco duro pan queso arroz .");
    std::vector<int32_t> from;
    std::vector<int32_t> to;
    for (const int32_t n : randperm(243).to_vector<int32_t>()) {
      const int32_t adjective = 9 + n / 27 % 3;
      const int32_t food = 12 + n / 81;
      from.insert(from.end(), {n % 3, 3 + n / 3 % 3, 6 + n / 9 % 3, adjective, food, stop});
      to.insert(to.end(), {stop, n % 3, 3 + n / 3 % 3, 6 + n / 9 % 3, food, adjective, stop});
    }
    source = tensor(from, {243, 6});
    target = tensor(to, {243, 7});
  }

  Vocabulary english;
  Vocabulary spanish;
  Tensor source;
  Tensor target;  // after the full stop of an earlier sentence
};

// The last word written decides where to look, and what is seen there alone decides the next.
struct Translator : nn::Module {
  nn::Members members() override {
    return {{"keys", keys}, {"values", values}, {"queries", queries}, {"head", head}};
  }

  Tensor attention(const Tensor& source, const Tensor& so_far) const {
    return softmax(matmul(queries[so_far], keys(source).transpose(-1, -2)) / 4, -1);
  }

  // Noise drowns a blend of several words, which would otherwise do nearly as well as the right
  // one.
  Tensor operator()(const Tensor& source, const Tensor& so_far, double noise = 0) const {
    const Tensor seen = matmul(attention(source, so_far), unit_rows(values(source)));
    return head(noise > 0 ? seen + noise * randn(seen.shape(), seen.device_name()) : seen);
  }

  nn::Embedding keys{16, width};
  nn::Embedding values{16, width};
  Tensor queries = zeros({16, width}).requires_grad_();  // so at first it looks everywhere alike
  nn::Linear head{width, 16};
};

std::vector<int32_t> translate(const Translator& model, const Tensor& sentence, int64_t beam) {
  const auto next = [&](const std::vector<int32_t>& so_far) {
    const int32_t last[] = {so_far.empty() ? stop : so_far.back()};
    return log_softmax(model(sentence, tensor(last)), 1).to_vector();
  };
  return beam_search(next, {stop, beam, 10, 2})[0].tokens;
}

void perform(Run& run) {
  const Corpus corpus;
  const Tensor source = corpus.source.slice(0, 0, 200);
  const Tensor target = corpus.target.slice(0, 0, 200);
  Translator model;
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  // It is given the right words so far, whatever it would have said.
  const auto step = [&] {
    const Tensor logits = model(source, target.slice(1, 0, 6), 0.2).flatten(0, 1);
    return descend(optimizer, nn::functional::cross_entropy(logits, target.slice(1, 1).flatten()));
  };
  const Tensor unseen = corpus.source.slice(0, 200);
  const Tensor wanted = corpus.target.slice(0, 200);
  const auto alignments = [&] { return model.attention(unseen, wanted.slice(1, 0, 6)); };
  const Losses losses = run.train(step, [&]() -> Picture {
    const Words english = corpus.english.decode(unseen[0].to_vector<int32_t>());
    const Words spanish = corpus.spanish.decode(wanted[0].slice(0, 1).to_vector<int32_t>());
    return {
        Heatmap{"Where each word looks", alignments()[0], "written", spanish, "read", english},
        Text{join(english, " "), join(corpus.spanish.decode(translate(model, unseen[0], 3)), " ")}};
  });

  const NoGrad scope;
  run.find("loss, last over first", losses.ratio());
  for (const int64_t beam : {1, 3}) {
    double exact = 0;
    for (int64_t i = 0; i < unseen.size(0); ++i) {
      exact += translate(model, unseen[i], beam) == wanted[i].slice(0, 1).to_vector<int32_t>();
    }
    run.find(formatted("held-out sentences right, beam of {}", beam), exact / unseen.size(0));
  }
  const Tensor usual = alignments().mean(0);
  run.find("least attention of the first three words",
           stack({usual[0][0], usual[1][1], usual[2][2]}).min());
  run.find("least attention of the two that swap", minimum(usual[3][4], usual[4][3]));
}

Experiment experiment() {
  return {.name = "machine-translation",
          .topic = "text",
          .question = "Does a translator learn which word to look at?",
          .about =
              "It learns a scrap of Spanish from pairs of sentences, with no dictionary and no "
              "alignment. Spanish puts an adjective after its noun, so the diagonal of the "
              "attention map should cross there. Beam search then writes unseen sentences.",
          .parameters = {steps(180, 1000), rate(0.03)},
          .metrics = {"loss"},
          .picture = "attention",
          .evidence = {below("loss, last over first", 0.05),
                       equals("held-out sentences right, beam of 1", 1),
                       equals("held-out sentences right, beam of 3", 1),
                       above("least attention of the first three words", 0.9),
                       above("least attention of the two that swap", 0.9)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::machine_translation
