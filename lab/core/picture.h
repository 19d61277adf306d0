// What an experiment can show, in the terminal and on the page alike. Tensors may lie on any
// device, and be of any type.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "sprat/tensor/tensor.h"

namespace sprat::lab {

using Words = std::vector<std::string>;

struct Series {
  enum class Style { line, dots, bars };

  std::string name;
  Tensor x;  ///< these two have equally many elements
  Tensor y;
  Style style = Style::line;
};

/// A fitted curve, a forecast or a spectrum.
struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
};

/// Points in a plane: embeddings, or examples over a decision boundary. All but `points` is
/// optional.
struct Scatter {
  std::string title;
  Tensor points;   ///< [count, 2]
  Tensor classes;  ///< a small whole number for each
  Words labels;
  /// [side, side]: the probability of class 1 over the square from -reach to reach. Row 0 is the
  /// lowest.
  Tensor field;
  double reach = 1;
};

/// An attention map, a confusion matrix or a table of similarities. Labels are optional.
struct Heatmap {
  std::string title;
  Tensor values;  ///< [rows, columns]
  std::string row_title;
  Words row_labels;
  std::string column_title;
  Words column_labels;
};

/// Small grey pictures, each scaled from its least value to its largest.
struct Images {
  std::string title;
  Tensor pixels;  ///< [count, height, width]
  Words captions;
};

struct Table {
  std::string title;
  Words header;
  std::vector<Words> rows;
};

struct Text {
  std::string title;
  std::string text;
};

/// The diagram of a dense network.
struct Network {
  struct Layer {
    int64_t inputs;
    int64_t outputs;
    std::string activation;  ///< such as "relu", "linear" or "swiglu"
    int64_t parameters;
  };

  std::string title;
  std::vector<Layer> layers;
};

using Panel = std::variant<Plot, Scatter, Heatmap, Images, Table, Text, Network>;
using Picture = std::vector<Panel>;

}  // namespace sprat::lab
