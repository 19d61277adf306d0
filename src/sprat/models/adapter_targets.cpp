#include "sprat/models/adapter_targets.h"

#include "sprat/models/arrangement.h"

namespace sprat {

AdapterTargets adapter_targets(std::span<const AdaptableMatrix> matrices, const Family& family,
                               const DecoderSpec& spec) {
  const std::string draft_layer = layer_name(spec.layers.size()) + ".";
  AdapterTargets targets;
  for (const AdaptableMatrix& matrix : matrices) {
    if (matrix.module.starts_with(draft_layer)) continue;  // transformers has none
    const FolderOrigin origin = folder_origin(matrix.module, matrix.rows.total, family, spec);
    AdapterTarget& target = targets[family.folder.naming.stored_name(origin.module)];
    target.outputs = origin.rows;
    target.inputs = matrix.columns;
    target.column = origin.column;
    target.parts.push_back({matrix, [row = origin.row, rows = matrix.rows](int64_t i) {
                              return row(rows.stored_row(i));
                            }});
  }
  return targets;
}

std::string target_path(std::string_view path, const Family& family) {
  const TensorNaming& naming = family.folder.naming;
  std::string head = naming.stored_name("lm_head");
  if (path == head || path == "lm_head" || path == "language_model.lm_head") return head;
  for (const std::string_view prefix :
       {wrapped_decoder_prefixes[0], wrapped_decoder_prefixes[1], naming.prefix}) {
    if (!path.starts_with(prefix)) continue;
    path.remove_prefix(prefix.size());
    break;
  }
  return std::string(naming.prefix).append(path);
}

}  // namespace sprat
