// Learning vectors that are near when their things belong together, and finding the nearest.
// Nearness is the cosine throughout.
#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

/// [rows of a, rows of b].
Tensor cosines(const Tensor& a, const Tensor& b);

/// InfoNCE (van den Oord et al., 2018), both ways: each row of one must pick the same row of the
/// other.
Tensor info_nce(const Tensor& a, const Tensor& b, double temperature);

struct Neighbours {
  std::vector<int32_t> rows;  ///< the nearest first, and of equals the lowest
  int64_t compared = 0;
};

/// Compares a query with every vector.
class ExactIndex {
 public:
  explicit ExactIndex(const Tensor& vectors);

  Neighbours search(const Tensor& query, int64_t count) const;
  Neighbours search_among(std::span<const int32_t> rows, const Tensor& query, int64_t count) const;

 private:
  int64_t width_;
  std::vector<float> units_;
  std::vector<int32_t> all_rows_;
};

/// An inverted file: k-means sorts the vectors into lists, and a query meets only the nearest
/// lists.
class InvertedFile {
 public:
  InvertedFile(const Tensor& vectors, int64_t lists);

  Neighbours search(const Tensor& query, int64_t count, int64_t probes) const;

 private:
  ExactIndex vectors_;
  ExactIndex centres_;
  std::vector<std::vector<int32_t>> lists_;
};

/// The share of the true neighbours that were found.
double recall(const Neighbours& found, const Neighbours& truth);

}  // namespace sprat::lab
