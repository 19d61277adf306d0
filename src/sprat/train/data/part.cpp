#include "sprat/train/data/part.h"

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"

namespace sprat::train::data {

Part Part::child(const OrderedJson& value, std::string path) const {
  Part part(value);
  part.path_ = std::move(path);
  part.decoded_ = decoded_;
  return part;
}

bool Part::blank() const {
  if (value_->is_string()) return trimmed(value_->get_ref<const std::string&>()).empty();
  return !present() || (value_->is_array() && value_->empty());
}

Part Part::operator[](const std::string& key) const {
  static const OrderedJson absent;
  const bool has = present() && object().contains(key);
  return child(has ? value_->at(key) : absent, path_.empty() ? key : path_ + "." + key);
}

Part Part::first_of(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    if (Part member = (*this)[key]; member.present()) return member;
  }
  return (*this)[*keys.begin()];
}

std::vector<Part> Part::items() const {
  std::vector<Part> all;
  if (blank()) return all;
  if (!value_->is_array()) reject("an array");
  for (const OrderedJson& item : *value_) {
    all.push_back(child(item, formatted("{}[{}]", path_, all.size())));
  }
  return all;
}

Part Part::decoded() const {
  if (!value_->is_string()) return *this;
  if (text().starts_with("[{'")) {
    fail(Fault::file,
         "{} is as Python prints a list; write it with json.dumps(), or save JSON Lines", path_);
  }
  const auto value =
      std::make_shared<const OrderedJson>(blank() ? OrderedJson() : parse_ordered(text(), path_));
  Part part = child(*value, path_);
  part.decoded_ = value;
  return part;
}

std::string Part::text() const {
  if (value_->is_number()) return dumped(*value_);
  if (!value_->is_string()) reject("a string");
  return value_->get<std::string>();
}

const OrderedJson& Part::object() const {
  if (!value_->is_object()) reject("an object");
  return *value_;
}

void Part::reject(std::string_view expected) const {
  if (!present()) fail(Fault::file, "{} is missing; it should be {}", path_, expected);
  constexpr size_t most_shown = 60;
  const std::string shown = dumped(*value_);
  fail(Fault::file, "{} should be {}, not {}{}", path_, expected,
       repair_utf8(shown.substr(0, most_shown)), shown.size() > most_shown ? "..." : "");
}

}  // namespace sprat::train::data
