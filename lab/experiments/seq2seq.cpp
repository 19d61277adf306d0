#include "lab/core/run.h"
#include "lab/kit/buckets.h"
#include "lab/kit/training.h"

namespace sprat::lab::seq2seq {

// Each place of the output asks which place of the input to read.
struct Reverser : nn::Layer {
  nn::Members members() override {
    return {{"words", words},
            {"asking", asking},
            {"offering", offering},
            {"attention", attention},
            {"head", head}};
  }

  Tensor forward(const Tensor& source) const override {
    const Shape shape = {source.size(0), 3, 8};
    return head(attention(asking.expanded(shape), offering.expanded(shape), words(source)));
  }

  nn::Embedding words{4, 8};
  Tensor asking = randn({3, 8}).requires_grad_();
  Tensor offering = randn({3, 8}).requires_grad_();
  nn::MultiheadAttention attention{8, 1};
  nn::Linear head{8, 4};
};

void show_bucketing(Run& run) {
  const std::vector<int32_t> lengths = randint(1, 33, {96}).to_vector<int32_t>();
  run.find("gain from batching by length",
           padding_efficiency(batches_by_length(lengths, 8), lengths) /
               padding_efficiency(batches_in_order(lengths, 8), lengths));
}

void perform(Run& run) {
  // All 64 sentences of three words in a random order, of which the last 16 are held out.
  std::vector<int32_t> words;
  for (const int32_t n : randperm(64).to_vector<int32_t>())
    words.insert(words.end(), {n / 16, n / 4 % 4, n % 4});
  const Tensor source = tensor(words, {64, 3});
  const Tensor target =
      3 - stack({source.select(1, 2), source.select(1, 1), source.select(1, 0)}, 1);
  Reverser model;
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  // Gradients add up, so a batch need not fit in memory at once.
  const auto differentiate = [&](int64_t microbatches) {
    optimizer.zero_grad();
    Tensor total = zeros({}, run.device());
    for (int64_t first = 0, size = 48 / microbatches; first < 48; first += size) {
      const Tensor logits = model(source.slice(0, first, first + size)).flatten(0, 1);
      const Tensor wanted = target.slice(0, first, first + size).flatten();
      const Tensor loss = nn::functional::cross_entropy(logits, wanted, {.divisor = 48 * 3});
      loss.backward();
      total = total + loss.detach();
    }
    return total;
  };
  differentiate(1);
  const Tensor whole = model.head.weight.grad();
  differentiate(3);
  run.find("error of 3 accumulated microbatches", abs(model.head.weight.grad() - whole).max());

  const auto alignment = [&] {
    return model.attention.weights(model.asking, model.offering).reshape({3, 3});
  };
  const auto step = [&] {
    Tensor loss = differentiate(3);
    optimizer.step();
    return loss;
  };
  const Losses losses = run.train(step, [&]() -> Picture {
    return {Heatmap{"Where each output looks", alignment(), "output", {}, "input"}};
  });
  const Tensor right = model(source.slice(0, 48)).argmax(2).to("cpu") == target.slice(0, 48);
  run.find("loss, last over first", losses.ratio());
  run.find("held-out tokens right", right.mean());
  run.find("held-out sentences right", right.min(1).mean());
  run.find("peaks on the anti-diagonal", (alignment().argmax(1).to("cpu") == 2 - arange(3)).sum());
  show_bucketing(run);
}

Experiment experiment() {
  return {
      .name = "seq2seq",
      .topic = "sequences",
      .question = "Can attention discover that the answer is the input backwards?",
      .about =
          "Three words are to be translated and reversed. Nothing says where to look, and "
          "the attention map settles on the anti-diagonal. Two habits of real training "
          "come with it: accumulating gradients, and batching by length.",
      .parameters = {steps(150, 1000), rate(0.02)},
      .metrics = {"loss"},
      .picture = "attention",
      .evidence = {below("loss, last over first", 0.1), equals("held-out tokens right", 1),
                   equals("held-out sentences right", 1), equals("peaks on the anti-diagonal", 3),
                   below("error of 3 accumulated microbatches", 1e-6),
                   above("gain from batching by length", 1.2)},
      .devices = Devices::resident,
      .run = perform};
}

}  // namespace sprat::lab::seq2seq
