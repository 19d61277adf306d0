// Tensors of any float type and strides, as kernels take them.
#pragma once

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cpu {

/// The matrix that starts `offset` elements after the tensor's first.
inline Matrix matrix_at(const Tensor& tensor, int64_t offset, int64_t row_step = 0,
                        int64_t column_step = 1) {
  const FloatType type = tensor.type() == DType::f32   ? FloatType::f32
                         : tensor.type() == DType::f16 ? FloatType::f16
                                                       : FloatType::bf16;
  return {tensor.data<std::byte>() + offset * size_of(tensor.type()), type, row_step, column_step};
}

/// Matrix `index` of a tensor [..., rows, columns] that is not empty, from a row and column on.
inline Matrix matrix_in(const Tensor& tensor, int64_t index, int64_t row, int64_t column) {
  const size_t last = tensor.shape().rank() - 1;
  const int64_t position = (index * tensor.shape()[last - 1] + row) * tensor.shape()[last] + column;
  return matrix_at(tensor, offset_of(tensor, position), tensor.stride(last - 1),
                   tensor.stride(last));
}

inline Matrix float_rows(float* start, int64_t stride) {
  return {start, FloatType::f32, stride, 1};
}

/// A matrix that is stored transposed.
inline Matrix float_columns(float* start, int64_t stride) {
  return {start, FloatType::f32, 1, stride};
}

inline constexpr int64_t run_elements = 16 << 10;

/// Calls `task(first, count)` on runs of `run_elements`, or fewer at the end, that cover `tensor`.
inline void for_each_run(const Tensor& tensor, FunctionRef<void(int64_t, int64_t)> task) {
  parallel_ranges(tensor.shape().count(), run_elements,
                  [&](int64_t first, int64_t end) { task(first, end - first); });
}

/// Runs of a contiguous tensor as f32: in place if it is f32, and otherwise through a buffer.
class FloatRuns {
 public:
  /// No run is longer than `most`.
  FloatRuns(const FloatKernels& kernels, const Operand& operand, int64_t most)
      : kernels_(kernels), operand_(operand) {
    if (operand.present() && operand.tensor().type() != DType::f32) buffer_ = Scratch<float>(most);
  }

  /// Null if the tensor is absent.
  const float* read(int64_t at, int64_t count) const {
    if (buffer_.get() != nullptr) kernels_.copy_matrix(stored(at), buffered(), 1, count);
    return target(at);
  }

  /// Where to put a run, which commit() then stores.
  float* target(int64_t at) const {
    if (buffer_.get() != nullptr || !operand_.present()) return buffer_.get();
    return operand_.data<float>() + at;
  }

  void commit(int64_t at, int64_t count) const {
    if (buffer_.get() != nullptr) kernels_.copy_matrix(buffered(), stored(at), 1, count);
  }

 private:
  Matrix stored(int64_t at) const { return matrix_at(operand_.tensor(), at); }
  Matrix buffered() const { return float_rows(buffer_.get(), 0); }

  const FloatKernels& kernels_;
  Operand operand_;
  Scratch<float> buffer_;
};

}  // namespace sprat::cpu
