#include "sprat/nn/latent_attention.h"

#include "sprat/nn/attend.h"
#include "sprat/nn/functional.h"
#include "sprat/ops/grouped_linear.h"

namespace sprat::nn {

LatentAttention::LatentAttention(const LatentAttentionSpec& spec, WeightSource& source,
                                 const std::string& layer, int64_t width)
    : spec_(spec) {
  const std::string name = layer + ".self_attn";
  const auto rotary = [&](Rows rows) {
    rows.paired = spec.paired;
    return rows;
  };

  if (spec.query_rank != 0) {
    query_bottleneck_ = {source, name + ".q_a_proj", spec.query_rank, width, spec.biased};
    query_norm_ = {spec.norm, source, name + ".q_a_layernorm", spec.query_rank};
  }
  const std::string query = name + (spec.query_rank != 0 ? ".q_b_proj" : ".q_proj");
  const int64_t query_input = spec.query_rank != 0 ? spec.query_rank : width;
  const int64_t head = spec.plain_size + spec.rotary_size;
  const Rows queries = spec.heads * head;
  plain_query_ = {source, query, queries.of_each(head, 0, spec.plain_size), query_input};
  rotary_query_ = {source, query, rotary(queries.of_each(head, spec.plain_size, spec.rotary_size)),
                   query_input};

  const std::string key = name + ".kv_a_proj_with_mqa";
  const Rows keys = spec.latent_size + spec.rotary_size;
  latent_ = {source, key, keys.part(0, spec.latent_size), width, spec.biased};
  rotary_key_ = {source, key, rotary(keys.part(spec.latent_size, spec.rotary_size)), width,
                 spec.biased};
  latent_norm_ = {spec.norm, source, name + ".kv_a_layernorm", spec.latent_size};

  query_to_latent_ =
      source.matrix(name + ".k_b_proj.weight", Rows::stacked(spec.heads, spec.latent_size),
                    spec.plain_size, Sensitivity::normal);
  latent_to_value_ =
      source.matrix(name + ".v_b_proj.weight", Rows::stacked(spec.heads, spec.value_size),
                    spec.latent_size, Sensitivity::normal);
  const auto half = [&](int64_t first, int64_t count) {
    const int64_t both = spec.plain_size + spec.value_size;
    return LowRank(source, name + ".kv_b_proj", Rows(spec.heads * both).of_each(both, first, count),
                   spec.latent_size);
  };
  key_low_rank_ = half(0, spec.plain_size);
  value_low_rank_ = half(spec.plain_size, spec.value_size);
  output_ = {source, name + ".o_proj", width, spec.heads * spec.value_size, spec.biased};
}

int64_t LatentAttention::bytes() const {
  return query_bottleneck_.bytes() + plain_query_.bytes() + rotary_query_.bytes() +
         latent_.bytes() + rotary_key_.bytes() + query_to_latent_.bytes() +
         latent_to_value_.bytes() + output_.bytes();
}

Tensor LatentAttention::operator()(const Tensor& x, const Step& step) const {
  const auto compressed = project(x, {&rotary_key_, &latent_, &query_bottleneck_}, step.adapters);
  const Tensor latent = latent_norm_(compressed[1]);
  const Tensor keys = join_columns(compressed[0], latent);

  const auto query = project(spec_.query_rank != 0 ? query_norm_(compressed[2]) : x,
                             {&rotary_query_, &plain_query_}, step.adapters);
  const Tensor absorbed = key_low_rank_.added_by_head_transposed(
      call(ops::HeadwiseLinear(), {query[1], query_to_latent_})[0], query[1], step.adapters);
  const Tensor heads = join_columns(in_rows_of(query[0], spec_.rotary_size),
                                    in_rows_of(absorbed, spec_.latent_size));

  const Tensor attended = attend(step, {keys.shape()[1], {.scale = spec_.scale}, 0},
                                 in_rows_of(heads, spec_.heads * keys.shape()[1]), keys, latent);
  const Tensor values = call(ops::HeadwiseLinear(), {attended, latent_to_value_})[0];
  return output_(value_low_rank_.added_by_head(values, attended, step.adapters), step.adapters);
}

}  // namespace sprat::nn
