#include "sprat/text/jinja/value.h"

#include <algorithm>
#include <bit>

#include "sprat/base/error.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

constexpr size_t largest_unindexed_dict = 8;

size_t hash_of(Value value) {
  const Nesting nesting;
  const std::hash<std::string_view> hash;
  if (value.is_number()) {
    const double number = value.number() + 0.0;  // turns -0 into 0
    return hash({reinterpret_cast<const char*>(&number), sizeof number});
  }
  if (value.is(Kind::text)) {
    spend_scan(value.text());
    return hash(value.text());
  }
  if (value.is(Kind::list) || value.is(Kind::dict)) reject(value, "a key", "hashable");
  size_t combined = 0;
  if (value.is(Kind::tuple)) {
    for (const Value item : value.items()) combined = combined * 31 + hash_of(item);
  }
  return combined;
}

bool equal_items(std::span<const Value> left, std::span<const Value> right) {
  const Nesting nesting;
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), equal);
}

bool equal_dicts(const Dict& left, const Dict& right) {
  if (&left == &right) return true;
  if (left.entries().size() != right.entries().size()) return false;
  const Nesting nesting;
  for (const auto& [key, value] : left.entries()) {
    const Value* other = right.find(key);
    if (other == nullptr || !equal(value, *other)) return false;
  }
  return true;
}

bool equal_objects(Value left, Value right) {
  if (&left.object() == &right.object()) return true;
  if (type_name(left) != type_name(right)) return false;
  if (left.as<Range>() != nullptr) return equal_items(items_of(left), items_of(right));
  const auto* view = left.as<DictView>();
  return view != nullptr && view->has_same_members(*right.as<DictView>());
}

}  // namespace

Value Value::real(double number) {
  Value value;
  value.kind_ = Kind::real;
  value.real_ = number;
  return value;
}

Value Value::pair(Value first, Value second, Flavor flavor) {
  ListBuilder items;
  items.push(first);
  items.push(second);
  return sequence(Kind::tuple, items.items(), flavor);
}

uint32_t& Dict::slot_of(Value key) const {
  for (size_t at = hash_of(key);; ++at) {
    uint32_t& slot = slots_[at % slots_.size()];
    if (slot == 0 || equal(entries()[slot - 1].key, key)) return slot;
  }
}

const Value* Dict::find(Value key) const {
  if (!slots_.empty()) {
    const uint32_t slot = slot_of(key);
    return slot == 0 ? nullptr : &entries()[slot - 1].value;
  }
  if (!key.is(Kind::text)) hash_of(key);  // throws if it cannot be a key
  for (const Entry& entry : entries()) {
    if (equal(entry.key, key)) return &entry.value;
  }
  return nullptr;
}

void Dict::set(Value key, Value value) {
  if (const Value* known = find(key)) {
    *const_cast<Value*>(known) = value;
    return;
  }
  entries_.push({key, value});
  if (entries_.size() <= largest_unindexed_dict) return;
  size_t indexed = entries_.size() - 1;
  if (2 * entries_.size() > slots_.size()) {
    const size_t count = std::bit_ceil(3 * entries_.size());
    slots_ = {reinterpret_cast<uint32_t*>(allocate(count, sizeof(uint32_t))), count};
    std::fill(slots_.begin(), slots_.end(), 0);
    indexed = 0;
  }
  for (; indexed < entries_.size(); ++indexed) slot_of(entries()[indexed].key) = indexed + 1;
}

void Object::print(TextBuilder& out) { out << "<" << type_name() << ">"; }
std::optional<Value> Object::attribute(std::string_view /*name*/) { return std::nullopt; }
std::optional<int64_t> Object::length() { return std::nullopt; }
Iterator* Object::iterate() { return nullptr; }

Value Object::call(const Arguments& /*arguments*/) {
  reject(Value(this), "what is called", "a macro or a function");
}

std::optional<Value> Iterator::next() {
  const Nesting nesting;
  return produce();
}

std::string_view type_name(Value value) {
  if (value.is(Kind::object)) return value.object().type_name();
  constexpr std::string_view names[] = {
      "None",  "undefined", "bool", "int",   "an int beyond 64 bits",
      "float", "str",       "list", "tuple", "dict"};
  return names[static_cast<int>(value.kind())];
}

void reject(Value value, std::string_view what, std::string_view expected) {
  require_defined(value);
  fail(value.is(Kind::big_integer) ? Fault::unsupported : Fault::argument,
       "{} should be {}, not {}", what, expected, type_name(value));
}

void require_defined(Value value) {
  if (!value.is(Kind::undefined)) return;
  const std::string_view name = shortened(value.text());
  if (value.flavor() == Flavor::forbidden) {
    fail(Fault::argument, "'{}' would change a list or a dict, which a template may not do", name);
  }
  fail(Fault::argument, "{}'{}' is undefined",
       value.flavor() == Flavor::member ? "the attribute or item " : "", name);
}

bool is_true(Value value) {
  switch (value.kind()) {
    case Kind::none:
    case Kind::undefined: return false;
    case Kind::boolean:
    case Kind::integer:
    case Kind::real: return value.number() != 0;
    case Kind::big_integer:
    case Kind::text: return !value.text().empty();
    default: return length_of(value) != 0;
  }
}

bool equal(Value left, Value right) {
  spend_steps(1);
  if (left.is_integer() && right.is_integer()) return left.integer() == right.integer();
  if (left.is_number() && right.is_number()) return left.number() == right.number();
  if (left.kind() != right.kind()) return false;
  switch (left.kind()) {
    case Kind::big_integer:
    case Kind::text:
      if (left.text().size() == right.text().size()) spend_scan(left.text());
      return left.text() == right.text();
    case Kind::list:
    case Kind::tuple: return equal_items(left.items(), right.items());
    case Kind::dict: return equal_dicts(left.dict(), right.dict());
    case Kind::object: return equal_objects(left, right);
    default: return true;
  }
}

std::optional<int64_t> length_of(Value value) {
  switch (value.kind()) {
    case Kind::undefined: return 0;
    case Kind::text: return count_characters(value.text());
    case Kind::list:
    case Kind::tuple: return value.items().size();
    case Kind::dict: return value.dict().entries().size();
    case Kind::object: return value.object().length();
    default: return std::nullopt;
  }
}

bool is_iterable(Value value) {
  if (value.is(Kind::object)) return value.object().iterate() != nullptr;
  return value.is(Kind::text) || length_of(value).has_value();
}

Iterator* iterate(Value value) {
  if (!is_iterable(value)) reject(value, "what is looped over", "iterable");
  if (value.is(Kind::object)) return value.object().iterate();
  if (value.is(Kind::dict)) return create<DictView>(value.dict(), DictView::Part::keys)->iterate();
  if (value.is(Kind::text)) {
    return generate([rest = value.text()]() mutable -> std::optional<Value> {
      if (rest.empty()) return std::nullopt;
      return Value::text(take_character(rest));
    });
  }
  const auto items = value.is(Kind::undefined) ? std::span<const Value>() : value.items();
  return generate([items, at = size_t{0}]() mutable -> std::optional<Value> {
    if (at == items.size()) return std::nullopt;
    return items[at++];
  });
}

std::span<const Value> items_of(Value value) {
  if (value.is_list_or_tuple()) return value.items();
  ListBuilder items;
  for (Iterator* source = iterate(value); const auto item = source->next();) items.push(*item);
  return items.items();
}

}  // namespace sprat::jinja
