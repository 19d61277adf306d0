#include "sprat/models/tensor_naming.h"

namespace sprat {

std::string TensorNaming::stored_name(const std::string& name) const {
  constexpr std::string_view in_layer = "layers.";
  std::string result(name.starts_with("lm_head.") ? "" : prefix);
  size_t start = 0;
  if (name.starts_with(in_layer)) {
    start = name.find('.', in_layer.size()) + 1;
    result.append(layers).append(name, in_layer.size(), start - in_layer.size());
  }
  const size_t suffix = name.rfind('.');
  std::string_view module = std::string_view(name).substr(start, suffix - start);
  for (const auto& [ours, theirs] : modules) {
    if (ours != module) continue;
    module = theirs;
    break;
  }
  return result.append(module).append(name, suffix);
}

int64_t TensorNaming::stored_row(const Rows& rows, int64_t row) const {
  if (!paired_rows || rows.rotated_head == 0) return rows.first + row;
  const int64_t within = row % rows.rotated_head;
  const int64_t half = rows.rotated_head / 2;
  return rows.first + row - within + within % half * 2 + within / half;
}

}  // namespace sprat
