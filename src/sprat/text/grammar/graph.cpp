#include "sprat/text/grammar/graph.h"

#include <unordered_map>
#include <utility>

namespace sprat::grammars {
namespace {

// How many of a node's parts must match some text before it does.
int64_t parts_needed(const Node& node) {
  if (node.kind == Node::Kind::choice) return 1;
  if (node.kind == Node::Kind::repeat) return node.counts.least > 0 ? 1 : 0;
  return std::ssize(node.parts);
}

}  // namespace

// Takes over what its own graphs keep, so that a long chain of them is freed without recursion.
Graph::~Graph() {
  while (!kept_.empty()) {
    const std::shared_ptr<const Graph> other = std::move(kept_.back());
    kept_.pop_back();
    if (other.use_count() == 1) {
      for (auto& graph : std::exchange(other->kept_, {})) kept_.push_back(std::move(graph));
    }
  }
}

const Node* Graph::leaf(std::unique_ptr<Scanner> scanner) {
  if (!scanner) return choice();
  return &nodes_.emplace_back(Node{.kind = Node::Kind::leaf, .scanner = std::move(scanner)});
}

const Node* Graph::sequence(Nodes parts) {
  return &nodes_.emplace_back(Node{Node::Kind::sequence, std::move(parts)});
}

Node* Graph::choice(Nodes options) {
  return &nodes_.emplace_back(Node{Node::Kind::choice, std::move(options)});
}

const Node* Graph::repeat(const Node* part, Counts counts) {
  if (counts.most < counts.least) return choice();
  return &nodes_.emplace_back(Node{Node::Kind::repeat, {part}, counts});
}

bool Graph::prune(const Node* root) {
  struct Entry {
    int64_t needed = 0;
    Nodes users;
  };
  std::unordered_map<const Node*, Entry> entries;
  Nodes proven;
  for (const Node& node : nodes_) {
    entries[&node].needed = parts_needed(node);
    if (parts_needed(node) == 0) proven.push_back(&node);
    for (const Node* part : node.parts) entries[part].users.push_back(&node);
  }
  for (size_t at = 0; at < proven.size(); ++at) {
    for (const Node* user : entries[proven[at]].users) {
      if (--entries[user].needed == 0) proven.push_back(user);
    }
  }
  const auto barren = [&](const Node* node) { return entries[node].needed > 0; };
  for (Node& node : nodes_) {
    if (node.kind == Node::Kind::choice) std::erase_if(node.parts, barren);
    if (node.kind == Node::Kind::repeat && barren(node.parts.front())) node.counts.most = 0;
  }
  return !barren(root);
}

}  // namespace sprat::grammars
