// A transformer with one block, which mixes trained tensors, frozen quantised weights and a
// low-rank pair. tests/train/test_training.py has the same model in PyTorch.
#pragma once

#include <map>
#include <string>

#include "sprat/api/losses.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/activate.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/examples/random.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/rotate.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/tape.h"

namespace sprat {

/// The chunked loss where the head is x · matrixᵀ, for a frozen Weight or a Tensor.
inline Tensor linear_cross_entropy(const Tensor& x, const Operand& matrix, const Tensor& targets,
                                   const nn::functional::CrossEntropyOptions& options = {}) {
  const auto head = [&](const Tensor& rows) {
    return matrix.is_tensor() ? ops::matrix_product(rows, matrix.tensor().transposed(0, 1))
                              : call(ops::Linear(Activation::none, true), {rows, matrix, {}})[0];
  };
  return nn::functional::chunked_cross_entropy(x, head, targets, options);
}

struct TinyTransformer {
  static constexpr int64_t width = 64;
  static constexpr int64_t head_size = 16;
  static constexpr int64_t key_width = 32;
  static constexpr int64_t hidden = 96;
  static constexpr int64_t rank = 4;
  static constexpr int vocabulary = 50;

  /// The batch is two sequences, of which the first has a third of the tokens.
  explicit TinyTransformer(int count) {
    Random random(7);
    const std::map<std::string, Shape> shapes = {{"embedding", {vocabulary, width}},
                                                 {"norm_weight", {width}},
                                                 {"norm_bias", {width}},
                                                 {"qkv", {width + 2 * key_width, width}},
                                                 {"lora_a", {rank, width}},
                                                 {"lora_b", {width, rank}},
                                                 {"rms_weight", {width}},
                                                 {"up_bias", {hidden}},
                                                 {"down", {width, hidden}},
                                                 {"down_bias", {width}}};
    for (const auto& [name, shape] : shapes) {
      trained[name] = random.tensor(shape, name.ends_with("weight") ? 1 : 0.15F);
    }
    frozen = {{"out", random.weight(formats::q4_0, width, width, 0.15F)},
              {"gate", random.weight(formats::q8_0, hidden, width, 0.15F)},
              {"up", random.weight(formats::f16, hidden, width, 0.15F)}};

    std::vector<int32_t> places(count);
    std::vector<int32_t> next = random.indices(count, vocabulary);
    for (int i = 0; i < count; ++i) {
      places[i] = i < count / 3 ? i : i - count / 3;
      if (places[i] < 3) next[i] = -100;
    }
    batch = {
        {"tokens", Tensor::of(random.indices(count, vocabulary))},
        {"targets", Tensor::of(next)},
        {"positions", Tensor::of(places)},
        {"starts", Tensor::of(std::vector<int32_t>{0, count / 3, count})},
        {"frequencies", random.tensor({head_size / 2}, 0.3F)},
        {"labels", call(ops::Activate(Activation::sigmoid), {random.tensor({count, width})})[0]}};
  }

  Tensors parameters() const {
    Tensors all;
    for (const auto& [name, tensor] : trained) all.push_back(tensor);
    return all;
  }

  Tensor times(const Tensor& x, const char* matrix, const Tensor& c = {},
               const Tensor& bias = {}) const {
    return call(ops::Gemm(DType::f32), {x, trained.at(matrix).transposed(0, 1), c, bias})[0];
  }

  Tensor attend(const Tensor& x) const {
    const int64_t count = x.shape()[0];
    const Tensor table =
        call(ops::Rotations(), {batch.at("positions"), batch.at("frequencies")})[0];
    const Tensor qkv = times(x, "qkv");
    const auto heads = [&](int64_t first, int64_t columns, bool turned) {
      const Tensor part = call(ops::SliceColumns(first, columns), {qkv})[0];
      return (turned ? call(ops::Rotate(head_size), {part, table})[0] : part)
          .reshaped({1, count, columns / head_size, head_size});
    };
    const Tensor mixed =
        call(ops::FlashAttention(0.25F, true), {heads(0, width, true),
                                                heads(width, key_width, true),
                                                heads(width + key_width, key_width, false),
                                                {},
                                                batch.at("starts"),
                                                {}})[0]
            .reshaped({count, width});
    return times(times(mixed, "lora_a"), "lora_b",
                 call(ops::Linear(), {mixed, frozen.at("out"), {}})[0]);
  }

  Tensor block(const Tensor& x) const {
    const Tensor normal = call(ops::Norm(true, 1e-5F),
                               {x, {}, trained.at("norm_weight"), trained.at("norm_bias")})[0];
    const Tensors both =
        call(ops::Norm(false, 1e-6F), {x, attend(normal), trained.at("rms_weight"), {}});
    const Tensor gated =
        call(ops::GatedLinear(Activation::silu),
             {both[0], frozen.at("gate"), {}, frozen.at("up"), trained.at("up_bias")})[0];
    const Tensor kept = call(ops::Dropout(dropout), {gated, batch.at("starts")})[0];
    return times(kept, "down", both[1], trained.at("down_bias"));
  }

  /// The block runs twice, with the same parameters.
  Tensor states() const {
    Tensor x = nn::take_rows(trained.at("embedding"), batch.at("tokens"));
    for (int i = 0; i < 2; ++i) {
      x = recomputes ? recomputed([this, x] { return Tensors{block(x)}; })[0] : block(x);
    }
    return x;
  }

  /// Every kind of loss.
  Tensors losses() const {
    const Tensor x = states();
    const Tensor& targets = batch.at("targets");
    const auto capped = [&](const Tensor& rows) {
      return call(ops::SoftCap(3), {times(rows, "embedding")})[0];
    };
    return {nn::functional::chunked_cross_entropy(x, capped, targets, {.chunk_tokens = 10}),
            linear_cross_entropy(x, trained.at("embedding"), targets),
            linear_cross_entropy(x, frozen.at("gate"), targets, {.divisor = 99}),
            nn::functional::cross_entropy(x, targets),
            nn::functional::mse_loss(x, batch.at("labels")),
            nn::functional::binary_cross_entropy_with_logits(x, batch.at("labels"))};
  }

  /// Of the sum of the losses, which follow them.
  Tensors gradients_and_losses() const {
    Tape tape;
    Tensors all = parameters();
    for (const Tensor& parameter : all) tape.watch(parameter);
    const Tensors parts = losses();
    Tensor total;
    for (const Tensor& part : parts) total = ops::added(total, part);
    tape.backward(total);
    for (Tensor& each : all) each = tape.gradient(each);
    all.insert(all.end(), parts.begin(), parts.end());
    return all;
  }

  std::map<std::string, Tensor> trained;
  std::map<std::string, Weight> frozen;
  std::map<std::string, Tensor> batch;
  bool recomputes = false;
  float dropout = 0;
};

}  // namespace sprat
