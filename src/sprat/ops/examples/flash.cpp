#include <cmath>

#include "sprat/ops/call.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/examples/views.h"
#include "sprat/ops/flash_attention.h"

namespace sprat {
namespace {

// Squares that are hidden, clear or random, of which `hidden_percent` are the first.
Tensor block_mask(Random& random, DType type, const Shape& shape, int64_t side,
                  int hidden_percent) {
  Tensor mask = random.tensor(type, shape);
  const int64_t keys = shape.sizes().back();
  const int64_t across = keys / side + 1;
  const std::vector<int32_t> draws =
      random.indices((shape.count() / keys / side + 1) * across, 100);
  for (int64_t i = 0; i < shape.count(); ++i) {
    const int32_t draw = draws[i / keys / side * across + i % keys / side];
    if (draw < hidden_percent) {
      set_element(mask, i, draw % 2 == 0 ? lowest_value(type) : -INFINITY);
    } else if (draw < 98) {
      set_element(mask, i, 0);
    }
  }
  return mask;
}

Examples flash_examples(Random& random) {
  using Op = ops::FlashAttention;
  Examples all;
  const auto add = [&](const Shape& q, int64_t keys, int64_t key_heads, bool causal) -> auto& {
    const Shape k = {q[0], keys, key_heads, q[3]};
    all.push_back(
        {shared(Op(1 / std::sqrt(static_cast<float>(q[3])), causal)),
         {random.tensor(q), random.tensor(k), random.tensor(k), Tensor(), Tensor(), Tensor()}});
    return all.back().inputs;
  };
  add({1, 0, 1, 4}, 3, 1, false);
  add({1, 3, 1, 4}, 0, 1, false);
  add({2, 4, 1, 1}, 4, 1, false);
  add({1, 270, 1, 3}, 270, 1, true);
  add({1, 70, 2, 17}, 9, 1, true);
  add({1, 9, 4, 80}, 70, 2, false)[Op::v] = random.tensor({1, 70, 2, 5});
  add({1, 5, 1, 136}, 7, 1, false);
  add({1, 5, 3, 8}, 6, 3, false)[Op::head_map] = Tensor::of(std::vector<int32_t>{2, 0, 2});
  // Another scale, and scores whose exponentials overflow unless the largest is subtracted.
  add({1, 9, 2, 8}, 70, 2, false);
  all.back().op = shared(Op(0.05F));
  add({1, 9, 2, 1}, 70, 2, false)[Op::k] = random.tensor({1, 70, 2, 1}, 100);
  all.back().tolerance = 1e-4;
  for (const bool causal : {false, true}) {
    auto& packed = add({1, 100, 2, 6}, 100, 1, causal);
    packed[Op::starts] = Tensor::of(std::vector<int32_t>{0, 1, 1, 23, 100});
    if (causal) packed[Op::mask] = block_mask(random, DType::f32, {100, 100}, 9, 40);
  }
  for (const ops::Scoring& scoring : {ops::Scoring{0.5F, 0, 5}, {0.5F, 2, 0}, {0.5F, 1, 70}}) {
    auto& packed = add({1, 170, 2, 6}, 170, 1, scoring.window != 0);
    packed[Op::starts] = Tensor::of(std::vector<int32_t>{0, 9, 170});
    packed[Op::mask] = random.tensor({2, 1, 170});
    all.back().op = shared(Op(scoring, scoring.window != 0));
  }
  add({1, 130, 1, 4}, 200, 1, false)[Op::mask] = block_mask(random, DType::f32, {130, 200}, 64, 50);
  add({2, 9, 2, 4}, 70, 2, false)[Op::mask] = block_mask(random, DType::f16, {2, 1, 1, 70}, 5, 50);
  add({2, 66, 2, 4}, 7, 1, false)[Op::mask] = block_mask(random, DType::bf16, {2, 66, 7}, 4, 70);
  // Two keys at least: with one, every query's gradient is zero, and no error is small beside that.
  for (int i = 0; i < 8; ++i) {
    auto& inputs = add({2, random.between(1, 40), 2, random.between(1, 24)}, random.between(2, 40),
                       random.between(1, 2), i % 2 == 0);
    for (const Op::Input input : {Op::q, Op::k, Op::v}) {
      inputs[input] =
          any_view(random, any_float_type(random), std::get<Tensor>(inputs[input]).shape());
    }
  }
  return all;
}

Examples flash_benchmarks(Random& random) {
  Examples all;
  const auto add = [&](int64_t length, int64_t size, bool causal, int hidden_percent) {
    const Shape shape = {1, length, 8, size};
    const Tensor mask = hidden_percent == 0
                            ? Tensor()
                            : block_mask(random, DType::f32, {length, length}, 64, hidden_percent);
    all.push_back(
        {.op = shared(ops::FlashAttention(1 / std::sqrt(static_cast<float>(size)), causal)),
         .inputs = {random.tensor(shape), random.tensor(shape), random.tensor(shape), mask,
                    Tensor(), Tensor()},
         .label = formatted("{} x 8 heads of {}{}{}", length, size, causal ? ", causal" : "",
                            mask.defined() ? formatted(", {}% hidden", hidden_percent) : ""),
         .flops =
             causal || mask.defined() ? 0 : 4.0 * static_cast<double>(shape.count() * length)});
  };
  for (const int64_t size : {16, 64, 256}) add(1024, size, false, 0);
  add(2048, 64, false, 0);
  add(2048, 64, true, 0);
  add(2048, 64, false, 90);
  return all;
}

// For matrix units: one 16-bit type, and head sizes that are multiples of 8.
Examples with_narrow_heads(Random& random) {
  using Op = ops::FlashAttention;
  Examples all = flash_examples(random);
  const auto add = [&](DType type, const Shape& q, const Shape& v, bool causal) -> auto& {
    all.push_back({shared(Op(0.1F, causal)),
                   {any_view(random, type, q), random.tensor(type, v.with_size(3, q[3])),
                    random.tensor(type, v), Tensor(), Tensor(), Tensor()}});
    return all.back().inputs;
  };
  add(DType::bf16, {1, 130, 2, 128}, {1, 130, 1, 128}, true);
  add(DType::f16, {2, 9, 2, 72}, {2, 70, 2, 8}, false);
  add(DType::f16, {1, 70, 3, 16}, {1, 9, 3, 24}, true)[Op::head_map] =
      Tensor::of(std::vector<int32_t>{2, 0, 2});
  add(DType::bf16, {1, 140, 1, 64}, {1, 140, 1, 64}, false)[Op::starts] =
      Tensor::of(std::vector<int32_t>{0, 1, 1, 66, 140});
  add(DType::f16, {1, 128, 2, 8}, {1, 200, 1, 8}, false)[Op::mask] =
      block_mask(random, DType::f32, {2, 128, 200}, 64, 40);
  add(DType::bf16, {1, 70, 1, 8}, {1, 70, 1, 8}, true)[Op::mask] =
      block_mask(random, DType::bf16, {70, 70}, 5, 50);
  add(DType::f16, {1, 200, 1, 8}, {1, 200, 1, 8}, true);
  all.back().op = shared(Op({.scale = 0.1F, .window = 66}, true));
  add(DType::f16, {1, 5, 1, 200}, {1, 66, 1, 136}, false);
  add(DType::f16, {1, 3, 1, 8}, {1, 0, 1, 8}, false);
  return all;
}

template <Examples (*forward)(Random&)>
Examples backward_of(Random& random) {
  Examples all = forward(random);
  for (Example& example : all) {
    const auto& op = static_cast<const ops::FlashAttention&>(*example.op);
    // By name, since a plug-in would be preferred, and may be wrong. Benchmarks need a fast one.
    const auto out = call(op, example.operands(), example.label.empty() ? "reference" : "");
    const Tensor gradient = any_view(random, out[0].type(), out[0].shape());
    example.inputs.insert(example.inputs.end(), {out[0], out[1], gradient});
    example.op = shared(ops::FlashAttentionBackward(op.scoring, op.causal));
    example.flops *= 2.5;
    // With few keys, a score's gradient is the difference of two nearly equal numbers.
    example.tolerance *= 4;
  }
  return all;
}

}  // namespace

Catalogue flash_catalogue() {
  return {{ops::FlashAttention::id, with_narrow_heads, flash_benchmarks},
          {ops::FlashAttentionBackward::id, backward_of<with_narrow_heads>,
           backward_of<flash_benchmarks>}};
}

}  // namespace sprat
