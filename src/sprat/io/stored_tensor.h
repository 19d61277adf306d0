#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sprat/base/mapped_file.h"
#include "sprat/quant/format.h"

namespace sprat {

/// How much of a model file must be there.
enum class FileExtent {
  whole,
  header,  ///< the file may end after its header; every tensor's `bytes` is then empty
};

/// A tensor as it lies in a model file. The reader has checked that `bytes` is inside the file
/// and has the size that the shape and type call for.
struct StoredTensor {
  std::string name;
  std::vector<int64_t> shape;      ///< outermost dimension first, as in PyTorch
  std::string type;                ///< in lower case, such as "bf16" or "q4_k"
  const Format* format = nullptr;  ///< null for a type that only safetensors has
  std::span<const std::byte> bytes;
  std::shared_ptr<const MappedFile> file;
  /// If set, row i (of a vector, element i) is row stored_row(i) of `bytes`, which may have more.
  std::function<int64_t(int64_t)> stored_row;
};

}  // namespace sprat
