#pragma once

#include "sprat/models/four_bit/settings.h"
#include "sprat/models/tensor_view.h"

namespace sprat {

/// f32 under another name, for the values of a 4-bit matrix that no blocks hold as they stand.
extern const Format four_bit_values;

/// One linear layer of GPTQ or AWQ, whose weight is scale * (code - zero). Its tensors have been
/// checked for their types and shapes, and must outlive its views. If only their headers are here,
/// it is taken to be as its settings say.
struct FourBitMatrix {
  FourBitSettings settings;
  int64_t outputs = 0;
  int64_t inputs = 0;
  /// i32 [inputs / 8, outputs], or for AWQ [inputs, outputs / 8].
  const StoredTensor* codes = nullptr;
  /// i32 [groups, outputs / 8].
  const StoredTensor* zeros = nullptr;
  /// Floats [groups, outputs].
  const StoredTensor* scales = nullptr;
  /// i32 [inputs]: the group of each. If null, groups are runs of inputs.
  const StoredTensor* groups = nullptr;

  /// Whether every zero is 8.
  bool is_symmetric() const;

  /// The exact weights [outputs, inputs]. They are in `blocks`, which is Q5_0, or Q4_0 if the
  /// matrix is symmetric, unless those cannot hold them. Throws if an input is in no group.
  TensorView view(const Format& blocks) const;
};

}  // namespace sprat
