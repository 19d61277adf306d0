#pragma once

#include <string>

#include "sprat/tensor/tensor.h"

namespace sprat::lab {

/// An IDX file of unsigned bytes with so many dimensions, gzipped or not, as f32.
Tensor read_idx(const std::string& path, int rank);

struct Digits {
  Tensor images;  ///< [count, 1, 28, 28], from 0 to 255
  Tensor labels;  ///< i32, from 0 to 9
};

/// The part "train" or "t10k" of MNIST, or of a set that is laid out like it.
Digits read_digits(const std::string& folder, const std::string& part);

}  // namespace sprat::lab
