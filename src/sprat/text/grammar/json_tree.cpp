#include "sprat/text/grammar/json_tree.h"

#include <nlohmann/json.hpp>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/json_text.h"
#include "sprat/base/utf8.h"

namespace sprat::grammars {
namespace {

// Takes the events of nlohmann's parser.
class TreeBuilder {
 public:
  TreeBuilder(JsonTree& root, std::string_view source) : root_(root), source_(source) {}

  bool null() { return scalar(Kind::null, "null"); }
  bool boolean(bool value) { return scalar(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return scalar(Kind::number, std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return scalar(Kind::number, std::to_string(value)); }
  bool number_float(double value, const std::string& text) {
    const bool is_long_integer = text.find_first_of(".eE") == std::string::npos;
    return scalar(Kind::number, is_long_integer ? text : Decimal::of(value).text());
  }
  bool string(const std::string& text) { return scalar(Kind::string, text); }
  bool binary(const nlohmann::json::binary_t&) { return false; }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool start_object(size_t) { return open(Kind::object); }
  bool start_array(size_t) { return open(Kind::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool parse_error(size_t, const std::string&, const std::exception& error) {
    fail_for_json(Fault::argument, source_, error);
  }

 private:
  using Kind = JsonTree::Kind;
  static constexpr size_t deepest = 128;
  static constexpr size_t most_values = 100'000;

  JsonTree& add() {
    if (++values_ > most_values) {
      fail(Fault::argument, "{} holds more than {} values; shorten it", source_, most_values);
    }
    if (open_.empty()) return root_;
    JsonTree& parent = *open_.back();
    if (parent.kind == Kind::array) key_ = std::to_string(parent.children.size());
    if (!parent.index_of_key.emplace(key_, parent.children.size()).second) {
      fail(Fault::argument, "{} has the key {} twice in one object; remove one", source_,
           json_quote(key_.substr(0, 60)));
    }
    return parent.children.emplace_back(JsonTree{.key = key_});
  }

  bool scalar(Kind kind, const std::string& text) {
    JsonTree& value = add();
    value.kind = kind;
    value.text = text;
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == deepest) {
      fail(Fault::argument, "{} nests more than {} levels deep", source_, deepest);
    }
    open_.push_back(&add());
    open_.back()->kind = kind;
    return true;
  }

  JsonTree& root_;
  std::string_view source_;
  std::vector<JsonTree*> open_;
  std::string key_;
  size_t values_ = 0;
};

void link_parents(JsonTree& tree) {
  for (JsonTree& child : tree.children) {
    child.parent = &tree;
    link_parents(child);
  }
}

}  // namespace

std::unique_ptr<const JsonTree> JsonTree::parse(std::string_view text, std::string_view source) {
  constexpr size_t longest = 1'000'000;
  if (text.size() > longest) {
    fail(Fault::argument, "{} has {} bytes, and may have {}", source, text.size(), longest);
  }
  expect_no_nul_in_json(Fault::argument, text, source);
  auto root = std::make_unique<JsonTree>();
  TreeBuilder builder(*root, source);
  nlohmann::json::sax_parse(text, &builder);
  link_parents(*root);
  return root;
}

const JsonTree* JsonTree::find(std::string_view name) const {
  const auto found = index_of_key.find(name);
  return found == index_of_key.end() ? nullptr : &children[found->second];
}

std::string JsonTree::canonical() const {
  if (kind == Kind::string) return json_quote(text);
  if (kind != Kind::array && kind != Kind::object) return text;
  std::vector<std::string> parts;
  if (kind == Kind::array) {
    for (const JsonTree& child : children) parts.push_back(child.canonical());
    return "[" + join(parts, ",") + "]";
  }
  for (const auto& [name, index] : index_of_key) {
    parts.push_back(json_quote(name) + ":" + children[index].canonical());
  }
  return "{" + join(parts, ",") + "}";
}

std::string JsonTree::path() const {
  if (parent == nullptr) return "";
  std::string pointer = parent->path() + "/";
  for (const char letter : repair_utf8(key.substr(0, 60))) {
    const bool is_control = static_cast<uint8_t>(letter) < ' ';  // it is for one-line messages
    pointer += letter == '~' ? "~0" : letter == '/' ? "~1" : is_control ? "?" : std::string{letter};
  }
  return pointer;
}

}  // namespace sprat::grammars
