// ZNN, the file of zig-nn's dense networks.
#pragma once

#include <string>
#include <vector>

#include "sprat/base/mapped_file.h"

namespace sprat::old {

inline constexpr std::string_view znn_signature("ZNN\0", 4);

struct ZnnLayer {
  /// As nn::DenseNetwork names it.
  std::string activation;
  /// [rows, inputs] and [rows]. A gated layer has the rows of its gate after the others.
  std::vector<float> weight;
  std::vector<float> bias;
};

struct ZnnContents {
  /// Such as "znn v3".
  std::string container;
  /// At least one, each as wide as the next expects.
  std::vector<ZnnLayer> layers;
};

ZnnContents read_znn(const MappedFile& file);

}  // namespace sprat::old
