// Graphs whose nodes are to be classified.
#pragma once

#include "lab/kit/graph.h"

namespace sprat::lab {

struct LabelledGraph {
  SparseMatrix features;  ///< a row for each node
  int64_t feature_count;
  int64_t class_count;
  std::vector<Edge> edges;
  Tensor labels;
  /// These two list nodes.
  Tensor train;
  Tensor test;
};

/// Reads Cora, or any graph in two tables with tabs and a header. nodes.tsv has `node` (from 0),
/// `label`, `split` (train, test, valid or none) and `words` (their numbers, between spaces).
/// edges.tsv has `from` and `to`. A node's features share 1 among its words.
LabelledGraph read_citations(const std::string& folder);

}  // namespace sprat::lab
