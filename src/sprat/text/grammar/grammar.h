#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace sprat {

namespace grammars {
struct Node;
class Graph;
}  // namespace grammars

/// A set of texts, never empty. It cannot change, copies are cheap, and any thread may use it.
class Grammar {
 public:
  /// One JSON value that fits a JSON Schema, with no white space around it. Properties come in the
  /// order of `schema_json`. Throws Fault::argument for a schema that is wrong or that nothing
  /// fits, and Fault::unsupported for one that cannot be enforced, naming `source`, the keyword
  /// and its path.
  static Grammar of_schema(std::string_view schema_json, std::string_view source);

  /// A value that fits the schema, and then `end_marker`. A string is written as it is, without
  /// quotes or escapes, and cannot hold the marker. Any other value is written as JSON. `pointer`
  /// picks a part of the schema, as in "/properties/city"; its references still start at the root.
  static Grammar text_of_schema(std::string_view schema_json, std::string_view source,
                                std::string_view end_marker, std::string_view pointer = "");

  /// Only here may special tokens be written: each stands for its piece within `text`.
  static Grammar literal(std::string_view text);
  /// Any UTF-8 up to the first `marker`, and then that as a literal.
  static Grammar text_until(std::string_view marker);

  static Grammar sequence(const std::vector<Grammar>& parts);
  /// Throws if there are no options. They may overlap.
  static Grammar choice(const std::vector<Grammar>& options);
  static Grammar repeat(const Grammar& part, int64_t least,
                        std::optional<int64_t> most = std::nullopt);

  /// Whether the whole of `text` is in the set.
  bool accepts(std::string_view text) const;

  const grammars::Node& root() const { return *root_; }

 private:
  template <class Build>
  static Grammar built_by(const Build& build);

  Grammar(std::shared_ptr<const grammars::Graph> graph, const grammars::Node* root);

  std::shared_ptr<const grammars::Graph> graph_;
  const grammars::Node* root_;
};

}  // namespace sprat
