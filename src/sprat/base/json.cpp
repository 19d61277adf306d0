#include "sprat/base/json.h"

#include <unistd.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>

#include "sprat/base/error.h"
#include "sprat/base/json_text.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"

namespace sprat {
namespace {

constexpr int max_depth = 128;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::pair<std::string_view, double> non_finite_numbers[] = {
    {"Infinity", infinity},
    {"-Infinity", -infinity},
    {"NaN", std::numeric_limits<double>::quiet_NaN()}};

// Respells Python's bare NaN and Infinity as {"__float__":"NaN"}, the form that transformers 5
// writes, and bounds the nesting so that nothing which walks the tree can run out of stack.
std::string to_strict_json(std::string_view text, const std::string& source) {
  std::string strict;
  size_t copied = 0;
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string) {
      if (letter == '\\') ++at;
      in_string = letter != '"';
      continue;
    }
    in_string = letter == '"';
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > max_depth) {
      fail(Fault::file, "{} nests more than {} levels deep", source, max_depth);
    }
    for (const auto& [name, value] : non_finite_numbers) {
      if (letter != name.front() || !text.substr(at).starts_with(name)) continue;
      strict += formatted(R"({}{{"__float__":"{}"}})", text.substr(copied, at - copied), name);
      copied = at + name.size();
      at = copied - 1;
    }
  }
  return strict.append(text.substr(copied));
}

std::optional<double> non_finite(const nlohmann::json& value) {
  const auto spelling = value.find("__float__");
  if (spelling == value.end() || !spelling->is_string()) return std::nullopt;
  for (const auto& [name, number] : non_finite_numbers) {
    if (spelling->get_ref<const std::string&>() == name) return number;
  }
  return std::nullopt;
}

void empty_from_within(nlohmann::json& value) {
  if (!value.is_structured()) return;
  for (nlohmann::json& member : value) empty_from_within(member);
  value.clear();
}

}  // namespace

struct Json::Document {
  explicit Document(std::string name) : source(std::move(name)) {}
  Document(const Document&) = delete;
  // The library allocates to destroy a value that has members, and aborts if that fails.
  // NOLINTNEXTLINE(bugprone-exception-escape): only a misused iterator would throw
  ~Document() { empty_from_within(root); }

  std::string source;
  nlohmann::json root;
};

void fail_for_json(Fault fault, std::string_view source, const std::exception& error) {
  const std::string_view message = error.what();  // "[json.exception.NAME] what happened"
  fail(fault, "{} is not valid JSON: {}", source,
       repair_utf8(message.substr(message.find("] ") + 2, 200)));
}

Json Json::parse(std::string_view text, const std::string& source) {
  const std::string strict = to_strict_json(utf8_text(text, source), source);
  expect_no_nul_in_json(Fault::file, text, source);
  const auto document = std::make_shared<Document>(source);
  try {
    document->root = nlohmann::json::parse(strict);
  } catch (const nlohmann::json::exception& error) {
    fail_for_json(Fault::file, source, error);
  }
  Json json;
  json.document_ = document;
  json.value_ = &document->root;
  return json;
}

Json Json::read(const std::string& path) { return parse(read_file(path), path); }

Json Json::read_if_present(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 ? read(path) : Json();
}

Json Json::child(const nlohmann::json* value, std::string path) const {
  Json json;
  json.document_ = document_;
  json.value_ = value;
  json.path_ = std::move(path);
  return json;
}

Json Json::operator[](std::string_view key) const {
  std::string path = path_ + (path_.empty() ? "" : ".") + std::string(key);
  if (!present()) return child(nullptr, std::move(path));
  if (!is_object()) reject("an object");
  const auto member = value_->find(std::string(key));
  return child(member == value_->end() ? nullptr : &*member, std::move(path));
}

bool Json::present() const { return value_ != nullptr && !value_->is_null(); }
bool Json::is_boolean() const { return present() && value_->is_boolean(); }
bool Json::is_number() const { return present() && (value_->is_number() || non_finite(*value_)); }
bool Json::is_text() const { return present() && value_->is_string(); }
bool Json::is_array() const { return present() && value_->is_array(); }
bool Json::is_object() const { return present() && value_->is_object(); }

bool Json::boolean() const {
  if (!is_boolean()) reject("true or false");
  return value_->get<bool>();
}

int64_t Json::integer() const {
  if (!is_number()) reject("a whole number");
  const double value = number();
  if (value != std::floor(value)) reject("a whole number");
  if (std::abs(value) >= 0x1p63) reject("a whole number that fits in 64 bits");
  return value_->is_number_integer() ? value_->get<int64_t>() : static_cast<int64_t>(value);
}

double Json::number() const {
  if (!is_number()) reject("a number");
  return value_->is_number() ? value_->get<double>() : *non_finite(*value_);
}

const std::string& Json::text() const {
  if (!is_text()) reject("a string");
  return value_->get_ref<const std::string&>();
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (!present()) return items;
  if (!is_array()) reject("an array");
  for (const nlohmann::json& item : *value_) {
    items.push_back(child(&item, formatted("{}[{}]", path_, items.size())));
  }
  return items;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  std::vector<std::pair<std::string, Json>> members;
  if (!present()) return members;
  if (!is_object()) reject("an object");
  for (const auto& member : value_->get_ref<const nlohmann::json::object_t&>()) {
    members.emplace_back(member.first, (*this)[member.first]);
  }
  return members;
}

std::string Json::dump() const { return present() ? value_->dump() : "null"; }

std::string Json::where() const {
  if (!document_) return path_;
  return path_.empty() ? document_->source : document_->source + ": " + path_;
}

void Json::reject(std::string_view expected) const {
  if (value_ == nullptr) fail(Fault::file, "{} is missing; it should be {}", where(), expected);
  constexpr size_t shown = 60;
  const std::string value = dump();
  fail(Fault::file, "{} should be {}, not {}{}", where(), expected,
       repair_utf8(value.substr(0, shown)), value.size() > shown ? "..." : "");
}

std::string json_quote(std::string_view text) { return nlohmann::json(repair_utf8(text)).dump(); }

}  // namespace sprat
