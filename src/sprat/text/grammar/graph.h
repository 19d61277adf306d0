#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "sprat/text/grammar/counts.h"
#include "sprat/text/grammar/scanner.h"

namespace sprat::grammars {

struct Node;
using Nodes = std::vector<const Node*>;

/// A rule of a grammar. Rules may form cycles, so long as each turn reads a byte first.
struct Node {
  enum class Kind { leaf, sequence, choice, repeat };

  Kind kind;
  Nodes parts;
  Counts counts;
  std::unique_ptr<Scanner> scanner;
};

/// Owns nodes.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Without a scanner, it matches nothing.
  const Node* leaf(std::unique_ptr<Scanner> scanner);
  const Node* sequence(Nodes parts);
  /// Its options may be added later, which is how a cycle is made.
  Node* choice(Nodes options = {});
  const Node* repeat(const Node* part, Counts counts);

  /// Keeps alive a graph that these nodes point into.
  void keep(std::shared_ptr<const Graph> other) { kept_.push_back(std::move(other)); }

  /// Cuts off every node that no finite text matches, and returns whether `root` is left. All the
  /// nodes must be this graph's own.
  bool prune(const Node* root);

 private:
  std::deque<Node> nodes_;
  mutable std::vector<std::shared_ptr<const Graph>> kept_;
};

}  // namespace sprat::grammars
