// Moving images of f32 or f64 between layouts. Images are [items, channels, height, width].
#pragma once

#include <algorithm>

#include "sprat/backends/cpu/instruction_set.h"
#include "sprat/ops/convolution.h"

namespace sprat::cpu {

/// New images whose channels lie side by side.
Tensor new_interleaved(DType type, const Shape& shape);

/// Whether the channels lie side by side, and all pixels, of all items, at equal steps.
bool is_interleaved(const Tensor& images);
/// That step.
int64_t pixel_step(const Tensor& interleaved);

/// Between two views of one shape and type.
void copy_images(const InstructionSet& set, const Tensor& from, const Tensor& to);

/// The images themselves if they are interleaved or undefined, and otherwise a copy.
Tensor interleaved(const InstructionSet& set, const Tensor& images);
/// The same with the padding of a call around them.
Tensor padded(const InstructionSet& set, const Tensor& images, const ops::ConvShape& shape);

/// Where an algorithm writes a result: in place if that is interleaved, or else in a copy.
class InterleavedResult {
 public:
  InterleavedResult(const InstructionSet& set, const Tensor& result)
      : images(is_interleaved(result) ? result : new_interleaved(result.type(), result.shape())),
        set_(set),
        result_(result) {}

  void finish() const {
    if (images.data<void>() != result_.data<void>()) copy_images(set_, images, result_);
  }

  const Tensor images;

 private:
  const InstructionSet& set_;
  Tensor result_;
};

/// The elements of a small input, or none if it is absent.
template <class T>
std::vector<T> values_of(const Operand& input) {
  std::vector<T> all(input.present() ? input.shape().count() : 0);
  if (all.empty() || input.tensor().contiguous()) {
    std::copy_n(input.data<T>(), all.size(), all.begin());
  } else {
    for (int64_t i = 0; T & value : all) value = input.data<T>()[offset_of(input.tensor(), i++)];
  }
  return all;
}

}  // namespace sprat::cpu
