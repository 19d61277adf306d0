#include "sprat/nn/attention.h"

#include "sprat/ops/attention.h"
#include "sprat/ops/call.h"
#include "sprat/ops/linear.h"

namespace sprat::nn {

Attention::Attention(const AttentionSpec& spec, WeightSource& source, const std::string& name,
                     int64_t width)
    : spec_(spec) {
  // Some files stack Q, K and V in one tensor.
  const bool stacked = source.has(name + ".qkv_proj.weight");
  const auto load = [&](const char* part, int64_t first_head, int64_t heads, bool rotated) {
    Rows rows = heads * spec.head_size;
    if (rotated) rows.rotated_head = spec.head_size;
    if (stacked) {
      rows.first = first_head * spec.head_size;
      rows.total = (spec.heads + 2 * spec.kv_heads) * spec.head_size;
    }
    return Projection(source, name + (stacked ? ".qkv_proj" : part), rows, width, spec.biased);
  };
  query_ = load(".q_proj", 0, spec.heads, spec.rotary);
  key_ = load(".k_proj", spec.heads, spec.kv_heads, spec.rotary);
  value_ = load(".v_proj", spec.heads + spec.kv_heads, spec.kv_heads, false);
  output_ = {source, name + ".o_proj", width, spec.heads * spec.head_size, spec.biased};
}

Tensor Attention::operator()(const Tensor& x, const Tensor& rotations, const Batch& batch,
                             size_t layer) const {
  const CacheStorage::Layer& cache = batch.caches->storage.layer(layer);
  const GroupAccess& access = batch.caches->groups[cache.group];

  const auto qkv = call(ops::Linear(), {x, query_.weight, query_.bias, key_.weight, key_.bias,
                                        value_.weight, value_.bias});
  const auto queries = call(
      ops::RotateAndStore(cache.layout),
      {qkv[0], qkv[1], qkv[2], spec_.rotary ? rotations : Operand(), access.slots, cache.pages});
  const auto attended =
      call(ops::PagedAttention(cache.layout, spec_.scale),
           {queries[0], batch.positions, batch.sequences, access.page_table, cache.pages});
  return call(ops::Linear(), {attended[0], output_.weight, output_.bias})[0];
}

}  // namespace sprat::nn
