#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sprat/nn/weight_source.h"

namespace sprat {

/// How a container names and arranges tensors, as differences from what WeightSource promises.
struct TensorNaming {
  /// Comes before every name but the output matrix's, if the file has it at all.
  std::string_view prefix;
  std::string_view layers = "layers.";
  /// From our name for a module, such as "mlp.up_proj", to the file's.
  std::vector<std::pair<std::string_view, std::string_view>> modules;
  /// The endings of stored tensors that are not parameters.
  std::vector<std::string_view> ignored;
  /// The layers' matrices are stored [in, out].
  bool transposed = false;
  /// The rows that RoPE turns are stored in adjacent pairs.
  bool paired_rows = false;

  /// Our name is "MODULE.SUFFIX" or "layers.N.MODULE.SUFFIX".
  std::string stored_name(const std::string& name) const;
  /// Where in the whole tensor the file has one of `rows`.
  int64_t stored_row(const Rows& rows, int64_t row) const;
};

}  // namespace sprat
