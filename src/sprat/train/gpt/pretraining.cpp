#include "sprat/train/gpt/pretraining.h"

#include <algorithm>
#include <utility>

#include "sprat/base/digest.h"
#include "sprat/base/error.h"
#include "sprat/sprat.h"
#include "sprat/tensor/device.h"
#include "sprat/train/gpt/folder.h"

namespace sprat::train {
namespace {

void expect_room(const GptShape& shape, int64_t batch, const Device& device, int64_t ranks) {
  const auto width = static_cast<double>(shape.width);
  const auto layers = static_cast<double>(shape.layers);
  const double tokens = static_cast<double>(batch) * static_cast<double>(shape.context);
  const double weights =
      width * (12 * width * layers + static_cast<double>(shape.vocabulary + shape.context));
  // A weight has a gradient and two moments, and a layer keeps 16 floats of width for each token.
  const double bytes = sizeof(float) * (4 * weights + 16 * layers * tokens * width);
  if (const int64_t room = device.free_bytes() / ranks; bytes > static_cast<double>(room)) {
    fail(Fault::resource,
         "training this model needs at least {}, and {} is free{}{}; lower --batch, --context, "
         "--width or --layers",
         human_bytes(static_cast<uint64_t>(std::min(bytes, 1e18))), human_bytes(room),
         device.is_host() ? "" : formatted(" on {}", device.name()),
         ranks > 1 ? formatted(" for each of the {} ranks that share it", ranks) : "");
  }
}

Gpt new_gpt(const Corpus& corpus, const PretrainingOptions& options) {
  GptShape shape = options.shape;
  shape.vocabulary = corpus.vocabulary_size;
  if (shape.width % shape.heads != 0) {
    fail(Fault::argument, "--width {} should be a multiple of --heads {}", shape.width,
         shape.heads);
  }
  if (std::ssize(corpus.training) <= shape.context) {
    fail(Fault::argument,
         "the text has {} tokens to train on, and --context {} needs {}; give a longer text or a "
         "shorter context",
         corpus.training.size(), shape.context, shape.context + 1);
  }
  expect_room(shape, options.share.count_of(options.batch), *options.device,
              options.ranks_on_device);
  manual_seed(options.seed);
  Gpt model(shape);
  model.to(options.device->name());
  return model;
}

// Steps of the golden ratio round a circle leave no large gap, however many have been made. So
// windows cover the text more evenly than random ones, and no order needs to be kept.
int64_t window_start(uint64_t seed, uint64_t window, uint64_t places) {
  const uint64_t turn = seed * 0xD1B54A32D192ED03 + window * 0x9E3779B97F4A7C15;
  return static_cast<int64_t>(static_cast<__uint128_t>(turn) * places >> 64);
}

}  // namespace

Pretraining::Pretraining(Corpus corpus, const PretrainingOptions& options)
    : corpus_(std::move(corpus)), options_(options), model_(new_gpt(corpus_, options)) {}

std::vector<NamedParameter> Pretraining::parameters() const {
  std::vector<NamedParameter> all;
  for (const auto& [name, value] : model_.named_parameters()) {
    all.push_back({name, value.detach(), value.shape().rank() > 1});
  }
  return all;
}

Tensor Pretraining::loss_of(std::span<const Token> text, std::span<const int64_t> starts,
                            int64_t length) const {
  const int64_t first = options_.share.first_of(std::ssize(starts));
  const std::span own = starts.subspan(first, options_.share.count_of(std::ssize(starts)));
  if (own.empty()) return {};
  const auto windows = [&](int64_t shift) {
    Tensor rows(DType::i32, {std::ssize(own), length});
    for (auto* row = rows.data<Token>(); const int64_t start : own) {
      row = std::copy_n(text.begin() + start + shift, length, row);
    }
    return rows.on(*options_.device);
  };
  return model_.part_of_loss(windows(0), windows(1), first, std::ssize(starts));
}

Gradients Pretraining::differentiate(int64_t step) {
  const int64_t context = options_.shape.context;
  std::vector<int64_t> starts(options_.batch);
  for (int64_t window = step * options_.batch; int64_t& start : starts) {
    start = window_start(options_.seed, window++, corpus_.training.size() - context);
  }
  manual_seed(options_.seed, step + 1);  // for dropout
  model_.train();
  const Tensor loss = loss_of(corpus_.training, starts, context);
  if (loss.defined()) loss.backward();
  Gradients gradients = {loss.defined() ? loss.item() : 0, tokens_per_step()};
  for (const Tensor& parameter : model_.parameters()) {
    gradients.each.push_back(loss.defined() ? parameter.grad()
                                            : zeros(parameter.shape(), parameter.device_name()));
    parameter.set_grad({});
  }
  return gradients;
}

std::optional<double> Pretraining::validation_loss() {
  const int64_t predicted = std::ssize(corpus_.validation) - 1;
  if (predicted < 1) return std::nullopt;
  const NoGrad paused;
  model_.eval();
  double sum = 0;
  for (int64_t done = 0; done < predicted;) {
    const int64_t length = std::min(options_.shape.context, predicted - done);
    std::vector<int64_t> starts(std::min(options_.batch, (predicted - done) / length));
    for (int64_t& start : starts) start = std::exchange(done, done + length);
    const Tensor loss = loss_of(corpus_.validation, starts, length);
    if (loss.defined()) sum += loss.item() * static_cast<double>(std::ssize(starts) * length);
  }
  return sum / static_cast<double>(predicted);
}

void Pretraining::save(const std::filesystem::path& folder) const {
  save_gpt2_folder(model_, corpus_, options_.saved_type, folder);
}

Identity Pretraining::identity() const {
  const GptShape& shape = model_.shape;
  return {{"--layers", formatted("{}", shape.layers)},
          {"--heads", formatted("{}", shape.heads)},
          {"--width", formatted("{}", shape.width)},
          {"--context", formatted("{}", shape.context)},
          {"--dropout", formatted("{}", shape.dropout)},
          {"--batch", formatted("{}", options_.batch)},
          {"--seed", formatted("{}", options_.seed)},
          {"the tokenizer", digest(corpus_.tokenizer.json)},
          {"the training text", digest(std::as_bytes(std::span(corpus_.training)))},
          {"the validation text", digest(std::as_bytes(std::span(corpus_.validation)))}};
}

std::map<std::string, double> Pretraining::facts() const {
  return {{"vocabulary", corpus_.vocabulary_size},
          {"train_tokens", corpus_.training.size()},
          {"valid_tokens", corpus_.validation.size()},
          {"valid_characters", corpus_.predicted_characters}};
}

}  // namespace sprat::train
