#pragma once

#include <string>
#include <vector>

#include "sprat/text/grammar/graph.h"

namespace sprat::grammars {

/// Builds JSON's punctuation around parts that are already grammars.
class JsonSyntax {
 public:
  struct Element {
    const Node* node;
    bool required = false;
  };
  /// What stands between two brackets: some of `ordered`, in order, and then others.
  struct Elements {
    std::vector<Element> ordered;
    /// Whether none of them may be written unless all before it were.
    bool gapless = false;
    const Node* other = nullptr;
    Counts other_count;
    bool may_be_empty = true;
  };

  explicit JsonSyntax(Graph& graph);

  const Node* words(std::vector<std::string> words) const;
  const Node* member(const Node* key, const Node* value) const;
  const Node* array(const Elements& elements) const;
  const Node* object(const Elements& elements) const;

 private:
  const Node* enclose(const Node* opener, const Elements& elements, const Node* closer) const;

  Graph& graph_;
  const Node* space_;
  const Node* comma_;
  const Node* colon_;
  const Node* nothing_more_;
};

}  // namespace sprat::grammars
