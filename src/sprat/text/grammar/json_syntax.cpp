#include "sprat/text/grammar/json_syntax.h"

namespace sprat::grammars {

JsonSyntax::JsonSyntax(Graph& graph)
    : graph_(graph),
      space_(graph.leaf(white_space_scanner())),
      comma_(graph.sequence({words({","}), space_})),
      colon_(graph.sequence({words({":"}), space_})),
      nothing_more_(graph.sequence({})) {}

const Node* JsonSyntax::words(std::vector<std::string> words) const {
  return graph_.leaf(words_scanner(std::move(words)));
}

const Node* JsonSyntax::member(const Node* key, const Node* value) const {
  return graph_.sequence({key, colon_, value});
}

const Node* JsonSyntax::array(const Elements& elements) const {
  return enclose(words({"["}), elements, words({"]"}));
}

const Node* JsonSyntax::object(const Elements& elements) const {
  return enclose(words({"{"}), elements, words({"}"}));
}

// Built from the end: `some` is one element or more from here on; `may_end` says if none will do.
const Node* JsonSyntax::enclose(const Node* opener, const Elements& elements,
                                const Node* closer) const {
  const Node* some = graph_.choice();
  if (const Node* other = elements.other) {
    const Node* more = graph_.sequence({comma_, other});
    some = graph_.sequence({other, graph_.repeat(more, elements.other_count.after(1))});
  }
  bool may_end = elements.other_count.least == 0;
  for (size_t at = elements.ordered.size(); at-- > 0;) {
    const auto& [node, required] = elements.ordered[at];
    Node* rest = graph_.choice({graph_.sequence({comma_, some})});
    if (may_end) rest->parts.push_back(nothing_more_);
    const Node* from_here = graph_.sequence({node, rest});
    some = required || elements.gapless ? from_here : graph_.choice({from_here, some});
    may_end = may_end && !required;
  }
  Node* inside = graph_.choice({graph_.sequence({some, space_})});
  if (may_end && elements.may_be_empty) inside->parts.push_back(nothing_more_);
  return graph_.sequence({opener, space_, inside, closer});
}

}  // namespace sprat::grammars
