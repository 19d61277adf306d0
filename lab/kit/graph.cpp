#include "lab/kit/graph.h"

#include <set>

#include "sprat/base/error.h"

namespace sprat::lab {

Tensor SparseMatrix::times(const Tensor& x) const {
  const Tensor terms = x[columns] * values.to(x.device_name()).unsqueeze(1);
  return index_add(zeros({row_count, x.size(1)}, x.device_name()), 0, rows, terms);
}

SparseMatrix normalised_adjacency(int64_t nodes, std::span<const Edge> edges) {
  std::set<Edge> links;
  for (int32_t node = 0; node < nodes; ++node) links.emplace(node, node);
  for (const auto& [a, b] : edges) {
    if (std::min(a, b) < 0 || std::max(a, b) >= nodes) {
      fail(Fault::argument, "an edge from {} to {} leaves a graph of {} nodes", a, b, nodes);
    }
    links.insert({{a, b}, {b, a}});
  }
  std::vector<int32_t> from;
  std::vector<int32_t> to;
  for (const auto& [a, b] : links) {
    from.push_back(a);
    to.push_back(b);
  }
  const Tensor rows = tensor(from);
  const Tensor columns = tensor(to);
  const Tensor degrees = index_add(zeros({nodes}), 0, rows, ones({rows.size(0)}));
  return {nodes, rows, columns, 1 / sqrt(degrees[rows] * degrees[columns])};
}

}  // namespace sprat::lab
