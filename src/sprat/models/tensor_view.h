// Tensors that are read a row at a time, and rearranged only as they are read. A row runs along the
// last dimension. Making a view reads nothing, so it works on a file's header alone.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sprat/io/stored_tensor.h"

namespace sprat {

using Sizes = std::vector<int64_t>;

struct SortedColumns;

struct TensorView {
  /// Copies the blocks of one row. Any number of threads may call it.
  using Reader = std::function<void(int64_t row, std::byte* blocks)>;

  Sizes shape;
  /// Null if sprat cannot read it.
  const Format* format = nullptr;
  /// The reader may hold a whole copy of the tensor.
  std::function<Reader()> open;
  /// What it is made from.
  std::vector<const StoredTensor*> sources;
  /// Whether it is just its one source.
  bool is_plain = false;
  /// The name by which a Mix should treat it, if that is not its own.
  std::string role;
  /// Whether it changes nothing, so that a model need not use it.
  bool dispensable = false;
  /// The same values in fewer bytes, if another order of the columns allows that. Picking a
  /// matrix's rows keeps it, and so does stacking matrices.
  std::shared_ptr<const SortedColumns> sorted;

  int64_t columns() const { return shape.empty() ? 1 : shape.back(); }
  int64_t rows() const;
  int64_t row_bytes() const { return format->bytes(columns()); }

  std::vector<float> floats() const;
  /// Stops the sources' pages counting towards the process's memory.
  void release() const;
};

struct SortedColumns {
  TensorView view;
  /// Which column of the original each of the view's is, for each matrix of a stack in turn.
  std::function<std::vector<int32_t>()> order;
};

/// The tensor must outlive the view.
TensorView view_of(const StoredTensor& tensor);
TensorView view_of(std::vector<float> values);

/// All of a small tensor's values, in any shape of their number, after any `change` has had them.
TensorView changed(const TensorView& source, Sizes shape,
                   const std::function<void(std::vector<float>&)>& change = {});

using IndexMap = std::function<int64_t(int64_t)>;

/// Row i is row pick(i) of the source, whose columns `shape` keeps. If `shape` has one dimension,
/// elements are picked instead.
TensorView picked(const TensorView& source, Sizes shape, const IndexMap& pick);

/// Element i of each row is element pick(i) of the source's.
TensorView with_columns_picked(const TensorView& source, const IndexMap& pick);

/// The rows of all the parts, or the elements if they are vectors, in order.
TensorView joined(const std::vector<TensorView>& parts, Sizes shape);

/// Exchanges the last two dimensions. Quantised values become f32.
TensorView transposed(const TensorView& source);

}  // namespace sprat
