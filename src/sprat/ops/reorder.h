// Operators that move elements and may change their float type, and compute nothing.
#pragma once

#include "sprat/ops/operator.h"

namespace sprat::ops {

/// Writes the elements of `from` to `to`, which has the same shape and must not overlap it. Their
/// types are the same, or both are floats.
struct Copy final : Operator {
  static constexpr std::string_view id = "copy";
  enum Input { from, to, input_count };

  std::string_view name() const override { return id; }
  bool writes(size_t input) const override { return input == to; }
  bool takes_strides() const override { return true; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// How an array [items, height, width] is cut into equal tiles, of which the last may overhang.
struct Folding {
  int64_t items = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t bands = 1;   ///< cuts of the height
  int64_t slices = 1;  ///< cuts of the width
  /// Tiles are ordered by item, slice and band; or if `segmented`, by slice, item and band.
  bool segmented = false;

  int64_t tile_height() const { return (height + bands - 1) / bands; }
  int64_t tile_width() const { return (width + slices - 1) / slices; }
  /// [tiles, tile_height, tile_width], or if segmented [slices, items * bands, and those two].
  Shape folded_shape() const;
  /// Where row y of an item has its part in one slice, counted in elements of the folded array.
  int64_t start(int64_t item, int64_t y, int64_t slice) const;
  /// Where the element in column x of that row is.
  int64_t place(int64_t item, int64_t y, int64_t x) const {
    return start(item, y, x / tile_width()) + x % tile_width();
  }
};

struct FoldingOperator : Operator {
  FoldingOperator(const Folding& how, DType of_output) : folding(how), type(of_output) {}

  Folding folding;
  DType type;

  Settings settings() const override {
    return {folding.items,  folding.height,    folding.width,         folding.bands,
            folding.slices, folding.segmented, static_cast<int>(type)};
  }

 protected:
  void expect_input(const Operand& input, bool folded) const;
};

/// Cuts x into tiles, with zeros where they overhang.
struct Fold final : FoldingOperator {
  static constexpr std::string_view id = "fold";
  enum Input { x, input_count };
  using FoldingOperator::FoldingOperator;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// The inverse of Fold.
struct Unfold final : FoldingOperator {
  static constexpr std::string_view id = "unfold";
  enum Input { tiles, input_count };
  using FoldingOperator::FoldingOperator;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// From tiles and i32 `lengths` [items], row length - 1 of each item: [items, width].
struct LastToken final : FoldingOperator {
  static constexpr std::string_view id = "last_token";
  enum Input { tiles, lengths, input_count };
  using FoldingOperator::FoldingOperator;

  std::string_view name() const override { return id; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// Throws unless the item's length is from 1 to the height.
  int64_t last_row(Inputs in, int64_t item) const;
};

}  // namespace sprat::ops
