#include "sprat/nn/attend.h"

#include "sprat/nn/functional.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/attention.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/rotate.h"

namespace sprat::nn {
namespace {

Tensor attend_to_cache(const Step& step, const Attending& how, const Tensor& queries,
                       const Tensor& keys, const Tensor& values) {
  const KvLayout& layout = *step.cache->spec.layout;
  const Tensor& pages = step.cache->tensors[0];
  // A borrowed cache may lie on another device than its borrower.
  Device& device = pages.device();
  const auto turned =
      call(ops::RotateAndStore(layout),
           {queries.on(device), keys, layout.latent() ? Operand() : values,
            how.rope ? step.rotations[*how.rope] : Operand(), step.access().writes, pages});
  const auto attended =
      call(ops::PagedAttention(layout, how.scoring),
           {turned[0], step.batch.positions, step.batch.sequences, step.access().reads, pages,
            how.sinks.on(device), how.slopes.on(device)});
  return attended[0].on(queries.device());
}

// A softmax ignores what all its scores share, so ALiBi needs only the key's position.
Tensor alibi_mask(const Tensor& slopes, const Tensor& positions) {
  const std::vector<double> places = elements_of(positions.on(host()));
  const Tensor row = Tensor::of(std::vector<float>(places.begin(), places.end()), slopes.device());
  return ops::matrix_product(in_rows_of(slopes, 1), ops::one_row(row))
      .reshaped({slopes.shape()[0], 1, row.shape()[0]});
}

// A sink takes a share of the softmax, and leaves sigmoid(log-sum-exp - sink) to the keys.
Tensor beside_sinks(const Tensor& attended, const Tensor& log_sum_exp, const Tensor& sinks) {
  const Tensor lead =
      ops::added(log_sum_exp, ops::added(sinks, {}, -1).expanded(log_sum_exp.shape()));
  return gate(Activation::sigmoid, in_rows_of(lead, 1), in_rows_of(attended, attended.shape()[3]));
}

Tensor attend_within_sequences(const Step& step, const Attending& how, const Tensor& queries,
                               const Tensor& keys, const Tensor& values) {
  const int64_t tokens = queries.shape()[0];
  const auto turned_heads = [&](const Tensor& x) {
    return (how.rope ? call(ops::Rotate(how.head_size), {x, step.rotations[*how.rope]})[0] : x)
        .reshaped({1, tokens, x.shape()[1] / how.head_size, how.head_size});
  };
  if (keys.defined()) {
    const int64_t heads = keys.shape()[1] / how.head_size;
    *step.whole = {turned_heads(keys),
                   values.reshaped({1, tokens, heads, values.shape()[1] / heads})};
  }
  const Tensor mask =
      how.slopes.defined() ? alibi_mask(how.slopes, step.batch.positions) : Tensor();
  const auto out = call(ops::FlashAttention(how.scoring, true),
                        {turned_heads(queries), step.whole->keys, step.whole->values, mask,
                         step.batch.starts, Operand()});
  const Tensor attended = how.sinks.defined() ? beside_sinks(out[0], out[1], how.sinks) : out[0];
  return in_rows_of(attended, attended.shape().count() / tokens);
}

}  // namespace

Tensor attend(const Step& step, const Attending& how, const Tensor& queries, const Tensor& keys,
              const Tensor& values) {
  return (step.cache != nullptr ? attend_to_cache : attend_within_sequences)(step, how, queries,
                                                                             keys, values);
}

}  // namespace sprat::nn
