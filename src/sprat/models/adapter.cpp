#include "sprat/models/adapter.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "sprat/models/row_converter.h"

namespace sprat {
namespace {

Tensor matrix_of(const TensorView& view) {
  return Tensor::of(view.floats()).reshaped({view.rows(), view.columns()});
}

Device& device_of_module(const std::string& module, const Placement& placement,
                         const DecoderSpec& spec) {
  return placement.of_tensor(spec, module + ".weight");
}

}  // namespace

void Adapter::add(const std::string& path, const AdapterTarget& target, const TensorView& a,
                  const TensorView& b, float scale) {
  targets_[path] = target;
  const Tensor shared = matrix_of(with_columns_picked(a, target.column));
  for (const auto& [matrix, row] : target.parts) {
    const Tensor own = matrix_of(picked(b, {matrix.rows.count(), b.columns()}, row));
    parts_[matrix.module].push_back({matrix.rows, {shared, own, scale}});
  }
}

std::vector<Tensor> Adapter::tensors(const std::string& path) const {
  std::vector<Tensor> all;
  for (const auto& [matrix, row] : targets_.at(path).parts) {
    const LoraPair own = pair(matrix.module, matrix.rows);
    if (all.empty()) all.push_back(own.a);
    all.push_back(own.b);
  }
  return all;
}

LoraPair Adapter::in_peft_order(const std::string& path) const {
  const AdapterTarget& target = targets_.at(path);
  const AdaptableMatrix& any_part = target.parts.front().matrix;
  const LoraPair first = pair(any_part.module, any_part.rows);
  const int64_t rank = first.a.shape()[0];
  LoraPair whole = {Tensor(DType::f32, {rank, target.inputs}),
                    Tensor(DType::f32, {target.outputs, rank}), first.scale};
  std::vector<float> values;
  first.a.copy_to_host(values);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t column = i % target.inputs;
    whole.a.data<float>()[i - column + target.column(column)] = values[i];
  }
  for (const auto& [matrix, row] : target.parts) {
    pair(matrix.module, matrix.rows).b.copy_to_host(values);
    for (int64_t i = 0; i < matrix.rows.count(); ++i) {
      std::copy_n(&values[i * rank], rank, whole.b.data<float>() + row(i) * rank);
    }
  }
  return whole;
}

void Adapter::place(const Placement& placement, const DecoderSpec& spec) {
  // From each A to its copy. The originals are kept, so that no address comes up twice.
  std::map<const float*, std::pair<Tensor, Tensor>> moved;
  for (auto& [module, parts] : parts_) {
    Device& device = device_of_module(module, placement, spec);
    for (auto& [rows, pair] : parts) {
      auto& [original, copy] = moved[pair.a.data<float>()];
      if (!original.defined()) {
        original = pair.a;
        copy = original.on(device);
      }
      pair = {copy, pair.b.on(device), pair.scale};
    }
  }
}

LoraPair Adapter::pair(const std::string& module, const Rows& rows) const {
  if (!adapts(module)) return {};
  const std::vector<Part>& parts = parts_.at(module);
  const auto part = std::ranges::find(parts, rows, &Part::rows);
  return part != parts.end() ? part->pair : LoraPair();
}

int64_t Adapter::bytes(const Placement& placement, const DecoderSpec& spec, bool on_host) const {
  std::set<const float*> counted;
  int64_t total = 0;
  for (const auto& [module, parts] : parts_) {
    if (device_of_module(module, placement, spec).is_host() != on_host) continue;
    for (const auto& [rows, pair] : parts) {
      total += pair.b.bytes() + (counted.insert(pair.a.data<float>()).second ? pair.a.bytes() : 0);
    }
  }
  return total;
}

std::optional<TensorView> Adapter::merged(const std::string& name, const TensorView& weight) const {
  constexpr std::string_view ending = ".weight";
  if (!name.ends_with(ending)) return std::nullopt;
  const std::string module = name.substr(0, name.size() - ending.size());
  if (adapts(module)) return merged_rows(module, weight.rows(), weight);

  // Latent attention holds one module as two stacks, and that of the keys is transposed.
  const bool of_keys = module.ends_with(".k_b_proj");
  const std::string whole = module.substr(0, module.rfind('.')) + ".kv_b_proj";
  if (!(of_keys || module.ends_with(".v_b_proj")) || !adapts(whole)) return std::nullopt;
  const auto is_wanted = [&](const Part& part) { return (part.rows.first == 0) == of_keys; };
  const Rows& rows = std::ranges::find_if(parts_.at(whole), is_wanted)->rows;
  return of_keys ? transposed(merged_rows(whole, rows, transposed(weight)))
                 : merged_rows(whole, rows, weight);
}

// `weight` has those `rows` of the module's matrix.
TensorView Adapter::merged_rows(const std::string& module, const Rows& rows,
                                const TensorView& weight) const {
  TensorView view = {.shape = weight.shape, .format = &formats::f32, .sources = weight.sources};
  view.open = [parts = parts_.at(module), rows, weight]() -> TensorView::Reader {
    const int64_t rank = parts.front().pair.a.shape()[0];
    std::vector<const float*> b_rows(rows.total);
    for (const Part& part : parts) {
      for (int64_t i = 0; i < part.rows.count(); ++i) {
        b_rows[part.rows.stored_row(i)] = part.pair.b.data<float>() + i * rank;
      }
    }
    return
        [parts, rows, rank, b_rows, base = RowConverter(weight)](int64_t row, std::byte* target) {
          const LoraPair& pair = parts.front().pair;
          std::vector<float> values = base.floats(row);
          const int64_t columns = std::ssize(values);
          std::vector<float> change(columns);
          for (int64_t k = 0; k < rank; ++k) {
            const float factor = b_rows[rows.stored_row(row)][k];
            const float* a_row = pair.a.data<float>() + k * columns;
            for (int64_t i = 0; i < columns; ++i) change[i] += factor * a_row[i];
          }
          for (int64_t i = 0; i < columns; ++i) values[i] += pair.scale * change[i];
          std::memcpy(target, values.data(), formats::f32.bytes(columns));
        };
  };
  return view;
}

}  // namespace sprat
