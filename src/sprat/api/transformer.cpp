#include "sprat/api/transformer.h"

#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/base/error.h"
#include "sprat/ops/operator.h"
#include "sprat/sprat.h"

namespace sprat::nn {
namespace {

enum class Projected { queries, keys, values };

// [batch, heads, length, size], as a view of the product. Three products cost no more than one of
// three times the width, whose gradient would have to be pieced together.
Tensor heads_of(const MultiheadAttention& layer, Projected part, const Tensor& x) {
  const int64_t width = layer.in_proj_weight.size(1);
  const size_t rank = checked(x).shape().rank();
  if (rank < 2 || rank > 3 || x.size(-1) != width) {
    fail(Fault::argument, "attention takes [batch, length, {0}] or [length, {0}], not {1}", width,
         x.shape().text());
  }
  const auto own_rows = [&](const Tensor& all) {
    return all.defined() ? all.rows(static_cast<int>(part) * width, width) : all;
  };
  return functional::linear(x, own_rows(layer.in_proj_weight), own_rows(layer.in_proj_bias))
      .reshape({rank == 3 ? x.size(0) : 1, x.size(-2), layer.num_heads, width / layer.num_heads})
      .transpose(1, 2);
}

// The sum of the two masks, as floats. Undefined if there is neither.
Tensor added_mask(const AttentionMasks& masks, const Tensor& q, const Tensor& k) {
  const Shape scores = q.shape().with_size(3, k.size(2));
  Tensor sum;
  const auto add = [&](std::string_view name, const Tensor& given, const Tensor& mask) {
    if (!mask.shape().broadcasts_to(scores)) {
      fail(Fault::argument, "{} is {}, which does not fit [batch, heads, queries, keys] of {}",
           name, given.shape().text(), scores.text());
    }
    const Tensor addend = (is_float(mask.type()) ? mask : where(mask, -INFINITY, 0)).on(q.device());
    sum = sum.defined() ? sum + addend : addend;
  };
  if (masks.attn_mask.defined()) add("attn_mask", masks.attn_mask, masks.attn_mask);
  if (const Tensor& padding = masks.key_padding_mask; padding.defined()) {
    add("key_padding_mask", padding, padding.unsqueeze(-2).unsqueeze(-2));
  }
  return sum;
}

Tensor attention_weights(const Tensor& q, const Tensor& k, const AttentionMasks& masks) {
  Tensor scores = matmul(q, k.transpose(2, 3)) / std::sqrt(q.size(3));
  if (masks.is_causal) {
    const Tensor later = arange(k.size(2)) > arange(q.size(2)).unsqueeze(1);
    scores = where(later.on(q.device()), -INFINITY, scores);
  }
  const Tensor mask = added_mask(masks, q, k);
  if (!mask.defined()) return softmax(scores, -1);
  scores = where(mask > lowest_value(mask.type()), scores + mask, -INFINITY);
  const Tensor blind = scores.detach().max(-1, true) == -INFINITY;
  return where(blind, 0, softmax(where(blind, 0, scores), -1));
}

int64_t checked_heads(int64_t width, int64_t heads) {
  if (heads < 1 || width < 1 || width % heads != 0) {
    fail(Fault::argument, "cannot divide a width of {} among {} heads", width, heads);
  }
  return heads;
}

// The parts that the two kinds of block share.
template <class Block>
struct BlockParts {
  Tensor dropped(const Tensor& x) const {
    return functional::dropout(x, block.options.dropout, block.is_training());
  }

  template <class Part>
  Tensor with_residual(const LayerNorm& norm, const Tensor& x, const Part& part) const {
    return block.options.norm_first ? x + dropped(part(norm(x))) : norm(x + dropped(part(x)));
  }

  Tensor attend_to_self(const Tensor& x, const AttentionMasks& masks) const {
    return with_residual(block.norm1, x,
                         [&](const Tensor& y) { return block.self_attn(y, y, y, masks); });
  }

  Tensor feed_forward(const LayerNorm& norm, const Tensor& x) const {
    if (block.options.activation == nullptr) fail(Fault::argument, "the block has no activation");
    return with_residual(norm, x, [&](const Tensor& y) {
      return block.linear2(dropped(block.options.activation(block.linear1(y))));
    });
  }

  const Block& block;
};

}  // namespace

MultiheadAttention::MultiheadAttention(int64_t width, int64_t heads, double dropout_of_weights,
                                       bool has_bias)
    : num_heads(checked_heads(width, heads)),
      dropout(dropout_of_weights),
      out_proj(width, width, false) {
  in_proj_weight = uniform_parameter({3 * width, width}, std::sqrt(6.0 / (4 * width)));  // Xavier's
  if (!has_bias) return;
  in_proj_bias = zeros({3 * width}).requires_grad_();
  out_proj.bias = zeros({width}).requires_grad_();
}

Members MultiheadAttention::members() {
  return {
      {"in_proj_weight", in_proj_weight}, {"in_proj_bias", in_proj_bias}, {"out_proj", out_proj}};
}

Tensor MultiheadAttention::operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionMasks& masks) const {
  const Tensor q = heads_of(*this, Projected::queries, query);
  const Tensor k = heads_of(*this, Projected::keys, key);
  const Tensor v = heads_of(*this, Projected::values, value);
  if (key.shape() != value.shape() || q.size(0) != k.size(0)) {
    fail(Fault::argument, "attention takes one batch, and a value for each key, not {}, {} and {}",
         query.shape().text(), key.shape().text(), value.shape().text());
  }
  const Tensor mixed =
      is_training() && dropout != 0
          ? matmul(functional::dropout(attention_weights(q, k, masks), dropout), v)
          : attention(q, k, v, {.causal = masks.is_causal, .mask = added_mask(masks, q, k)}).output;
  return out_proj(mixed.transpose(1, 2).reshape(query.shape()));
}

Tensor MultiheadAttention::weights(const Tensor& query, const Tensor& key,
                                   const AttentionMasks& masks) const {
  const Tensor all = attention_weights(heads_of(*this, Projected::queries, query),
                                       heads_of(*this, Projected::keys, key), masks);
  return query.shape().rank() == 2 ? all.squeeze(0) : all;
}

TransformerEncoderLayer::TransformerEncoderLayer(int64_t width, int64_t heads,
                                                 const TransformerOptions& settings)
    : options(settings),
      self_attn(width, heads, settings.dropout, settings.bias),
      linear1(width, settings.dim_feedforward, settings.bias),
      linear2(settings.dim_feedforward, width, settings.bias),
      norm1(width, settings.layer_norm_eps, settings.bias),
      norm2(width, settings.layer_norm_eps, settings.bias) {}

Members TransformerEncoderLayer::members() {
  return {{"self_attn", self_attn},
          {"linear1", linear1},
          {"linear2", linear2},
          {"norm1", norm1},
          {"norm2", norm2}};
}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const AttentionMasks& masks) const {
  const BlockParts<TransformerEncoderLayer> parts = {*this};
  return parts.feed_forward(norm2, parts.attend_to_self(x, masks));
}

TransformerDecoderLayer::TransformerDecoderLayer(int64_t width, int64_t heads,
                                                 const TransformerOptions& settings)
    : options(settings),
      self_attn(width, heads, settings.dropout, settings.bias),
      multihead_attn(width, heads, settings.dropout, settings.bias),
      linear1(width, settings.dim_feedforward, settings.bias),
      linear2(settings.dim_feedforward, width, settings.bias),
      norm1(width, settings.layer_norm_eps, settings.bias),
      norm2(width, settings.layer_norm_eps, settings.bias),
      norm3(width, settings.layer_norm_eps, settings.bias) {}

Members TransformerDecoderLayer::members() {
  return {{"self_attn", self_attn}, {"multihead_attn", multihead_attn},
          {"linear1", linear1},     {"linear2", linear2},
          {"norm1", norm1},         {"norm2", norm2},
          {"norm3", norm3}};
}

Tensor TransformerDecoderLayer::operator()(const Tensor& x, const Tensor& memory,
                                           const AttentionMasks& masks,
                                           const AttentionMasks& memory_masks) const {
  const BlockParts<TransformerDecoderLayer> parts = {*this};
  const auto attend_to_memory = [&](const Tensor& y) {
    return multihead_attn(y, memory, memory, memory_masks);
  };
  return parts.feed_forward(
      norm3, parts.with_residual(norm2, parts.attend_to_self(x, masks), attend_to_memory));
}

}  // namespace sprat::nn
