#include "sprat/text/grammar/grammar.h"

#include "sprat/base/error.h"
#include "sprat/text/grammar/graph.h"
#include "sprat/text/grammar/recognizer.h"
#include "sprat/text/grammar/schema_compiler.h"
#include "sprat/text/grammar/text_scanner.h"

namespace sprat {

using namespace grammars;

Grammar::Grammar(std::shared_ptr<const Graph> graph, const Node* root)
    : graph_(std::move(graph)), root_(root) {}

template <class Build>
Grammar Grammar::built_by(const Build& build) {
  const auto graph = std::make_shared<Graph>();
  const auto adopt = [&](const std::vector<Grammar>& parts) {
    Nodes roots;
    for (const Grammar& part : parts) {
      graph->keep(part.graph_);
      roots.push_back(part.root_);
    }
    return roots;
  };
  return {graph, build(*graph, adopt)};
}

Grammar Grammar::of_schema(std::string_view schema_json, std::string_view source) {
  return built_by([&](Graph& graph, auto) { return compile_schema(graph, schema_json, source); });
}

Grammar Grammar::text_of_schema(std::string_view schema_json, std::string_view source,
                                std::string_view end_marker, std::string_view pointer) {
  const Grammar value = built_by([&](Graph& graph, auto) {
    return compile_schema(graph, schema_json, source, pointer, end_marker);
  });
  return sequence({value, literal(end_marker)});
}

Grammar Grammar::literal(std::string_view text) {
  return built_by([&](Graph& graph, auto) { return graph.leaf(literal_scanner(text)); });
}

Grammar Grammar::text_until(std::string_view marker) {
  const Grammar text = built_by([&](Graph& graph, auto) {
    Budget budget("a marker");
    return graph.leaf(text_scanner({text_before(marker, budget)}, Spelling::plain, budget));
  });
  return sequence({text, literal(marker)});
}

Grammar Grammar::sequence(const std::vector<Grammar>& parts) {
  return built_by([&](Graph& graph, auto adopt) { return graph.sequence(adopt(parts)); });
}

Grammar Grammar::choice(const std::vector<Grammar>& options) {
  if (options.empty()) fail(Fault::argument, "a grammar's choice needs at least one option");
  return built_by([&](Graph& graph, auto adopt) { return graph.choice(adopt(options)); });
}

Grammar Grammar::repeat(const Grammar& part, int64_t least, std::optional<int64_t> most) {
  const Counts counts = {least, most.value_or(Counts::unbounded)};
  if (least < 0 || counts.most < least) {
    fail(Fault::argument, "a grammar cannot repeat from {} to {} times", least, counts.most);
  }
  return built_by(
      [&](Graph& graph, auto adopt) { return graph.repeat(adopt({part}).front(), counts); });
}

bool Grammar::accepts(std::string_view text) const {
  Recognizer recognizer(*root_);
  Recognizer::State state = recognizer.start();
  for (const char byte : text) {
    recognizer.renew(state);
    state = recognizer.step(state, byte);
  }
  return recognizer.is_complete(state);
}

}  // namespace sprat
