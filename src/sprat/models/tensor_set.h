#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sprat/base/function_ref.h"
#include "sprat/models/tensor_view.h"

namespace sprat {

/// From our name for a tensor or a module, such as "mlp.up_proj", to a file's. The first pair that
/// matches whole words at the start of a name holds. A layer's own prefix is left out.
using Renames = std::vector<std::pair<std::string_view, std::string_view>>;

/// How a container names tensors, as differences from what WeightSource promises.
struct TensorNaming {
  /// Comes before every name but the output matrix's.
  std::string_view prefix;
  std::string_view layers = "layers.";
  Renames renames;

  std::string stored_name(std::string_view name) const;
};

/// A model's tensors. They are kept under a container's names and asked for by ours, and can be
/// replaced by views until they have the form that layers, or a file, should see.
class TensorSet {
 public:
  /// `source` names the model in errors. The tensors must outlive this.
  TensorSet(std::span<const StoredTensor> tensors, TensorNaming naming, std::string source);

  bool has(const std::string& name) const { return find(name) != nullptr; }
  const TensorView* find(const std::string& name) const;

  /// Each throws unless the tensor is there, is readable and has this shape, sizes of 1 aside.
  TensorView at(const std::string& name, const Sizes& shape) const;
  TensorView take(const std::string& name, const Sizes& shape);
  /// The same for a tensor of plain bytes.
  const StoredTensor& take_bytes(const std::string& name, const Sizes& shape);

  void put(const std::string& name, TensorView view);
  /// Removes a tensor, or all of a module's or a layer's, if there are any.
  void drop(const std::string& name);

  /// These work on the container's names.
  std::optional<TensorView> take_stored(const std::string& name);
  void put_stored(const std::string& name, TensorView view);
  void drop_stored(FunctionRef<bool(std::string_view)> unwanted);
  void rename_stored(std::string_view part, std::string_view replacement);
  /// For norms that are stored as their difference from 1.
  void add_one_to_stored(FunctionRef<bool(std::string_view)> chosen);

  const std::map<std::string, TensorView>& stored() const { return views_; }
  const TensorNaming& naming() const { return naming_; }
  const std::string& source() const { return source_; }

 private:
  const TensorView& shaped(const std::string& name, const Sizes& shape) const;

  std::map<std::string, TensorView> views_;
  TensorNaming naming_;
  std::string source_;
};

}  // namespace sprat
