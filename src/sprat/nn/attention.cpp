#include "sprat/nn/attention.h"

#include <bit>
#include <cmath>

#include "sprat/nn/attend.h"
#include "sprat/nn/functional.h"

namespace sprat::nn {

// The largest power of two of the heads get a geometric series, and the rest go between its terms.
std::vector<float> AlibiSpec::slopes(int64_t heads) const {
  const auto terms = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
  std::vector<float> all(heads);
  for (int64_t head = 0; head < heads; ++head) {
    const int64_t half_steps = head < terms ? 2 * head + 2 : 2 * (head - terms) + 1;
    const double share = static_cast<double>(half_steps) / static_cast<double>(2 * terms);
    all[head] = static_cast<float>(scale * std::exp2(-max_bias * share));
  }
  return all;
}

Attention::Attention(const AttentionSpec& spec, WeightSource& source, const std::string& layer,
                     int64_t width)
    : spec_(spec) {
  const std::string name = layer + ".self_attn";
  load_inputs(source, name, width);
  output_ = {source, name + ".o_proj", width, spec.heads * spec.head_size, spec.output_biased};
  if (spec.has_sinks) sinks_ = source.vector(name + ".sinks", spec.heads);
  if (spec.alibi) slopes_ = Tensor::of(spec.alibi->slopes(spec.heads), output_.weight.device());
  if (!spec.head_norm) return;
  query_norm_ = {*spec.head_norm, source, name + ".q_norm", spec.head_size};
  if (spec.borrows_from) return;
  key_norm_ = {*spec.head_norm, source, name + ".k_norm", spec.head_size};
  if (spec.normalises_values) value_norm_ = {*spec.head_norm, spec.head_size};
}

void Attention::load_inputs(WeightSource& source, const std::string& name, int64_t width) {
  using Gate = AttentionSpec::Gate;
  const int64_t size = spec_.head_size;
  const int64_t query_rows = spec_.heads * size * (spec_.gate == Gate::beside_queries ? 2 : 1);
  const int64_t key_rows = spec_.kv_heads * size;
  const auto load = [&](const char* part, const Rows& rows) {
    return Projection(source, name + part, rows, width, spec_.biased);
  };

  if (spec_.gate == Gate::beside_queries) {
    query_ = load(".q_proj", Rows(query_rows).of_each(2 * size, 0, size));
    gate_ = load(".q_proj", Rows(query_rows).of_each(2 * size, size, size));
  } else {
    query_ = load(".q_proj", query_rows);
  }
  if (spec_.gate == Gate::own_matrix) gate_ = {source, name + ".gate_proj", query_rows, width};
  if (spec_.borrows_from) return;
  key_ = load(".k_proj", key_rows);
  if (!spec_.keys_as_values) value_ = load(".v_proj", key_rows);
}

Tensor Attention::operator()(const Tensor& x, const Step& step) const {
  auto parts = project(x, {&query_, &key_, &value_, &gate_}, step.adapters, spec_.input_outliers);
  for (Tensor& part : std::span(parts).first(3)) {
    if (spec_.clamp != 0 && part.defined()) part = call(ops::Clamp(spec_.clamp), {part})[0];
  }
  const Tensor& values = parts[spec_.keys_as_values ? 1 : 2];
  const Tensor attended =
      attend(step, {spec_.head_size, spec_.scoring, spec_.rope, sinks_, slopes_},
             query_norm_(parts[0]), key_norm_(parts[1]), value_norm_(values));
  return output_(parts[3].defined() ? gate(Activation::sigmoid, parts[3], attended) : attended,
                 step.adapters);
}

}  // namespace sprat::nn
