#include "lab/core/run.h"
#include "lab/kit/training.h"

namespace sprat::lab::transformer_encoder {

constexpr int64_t length = 8;

struct Encoder : nn::Layer {
  nn::Members members() override {
    return {{"bits", bits}, {"places", places}, {"block", block}, {"head", head}};
  }

  // The answer is read at the first position.
  Tensor forward(const Tensor& x) const override {
    return head(block(bits(x) + places).select(1, 0));
  }

  Tensor attention(const Tensor& x) const {
    const Tensor seen = block.norm1(bits(x) + places);
    return block.self_attn.weights(seen, seen).squeeze(1).mean(0);
  }

  nn::Embedding bits{2, 8};
  Tensor places = randn({length, 8}).requires_grad_();
  nn::TransformerEncoderLayer block{
      8, 1, {.dim_feedforward = 16, .dropout = 0, .norm_first = true}};
  nn::Linear head{8, 1};
};

void perform(Run& run) {
  // Of all 256 sequences, 96 are learned from and 64 others are held out.
  std::vector<int32_t> digits;
  for (const int32_t number : randperm(256).to_vector<int32_t>()) {
    for (int place = 0; place < length; ++place) digits.push_back(number >> place & 1);
  }
  const Tensor train = tensor(digits, {256, length}).slice(0, 0, 96);
  const Tensor test = tensor(digits, {256, length}).slice(0, -64);
  const Tensor wanted = (train.slice(1, -1) * 1.0).to(run.device());
  Encoder model;
  model.to(run.device());
  optim::AdamW optimizer(model.parameters(), run.number("rate"));

  const Losses losses = run.train(
      [&] { return descend(optimizer, nn::functional::mse_loss(sigmoid(model(train)), wanted)); },
      [&]() -> Picture {
        return {Heatmap{"Where each position looks", model.attention(test), "from", {}, "to"}};
      });
  run.find("loss, last over first", losses.ratio());
  run.find("held-out accuracy", accuracy(model(test), test.select(1, -1)));
}

Experiment experiment() {
  return {.name = "transformer-encoder",
          .topic = "sequences",
          .question = "How does the first position learn what the last one holds?",
          .about =
              "A recurrent network would have to carry the bit all the way. An encoder has no "
              "causal mask, so one block of attention can simply look. Watch the top row.",
          .parameters = {steps(200, 1000), rate(0.008)},
          .metrics = {"loss"},
          .picture = "attention",
          .evidence = {below("loss, last over first", 0.1), at_least("held-out accuracy", 0.95)},
          .devices = Devices::resident,
          .run = perform};
}

}  // namespace sprat::lab::transformer_encoder
