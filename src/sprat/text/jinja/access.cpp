#include "sprat/text/jinja/access.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

bool has_positions(Value value) {
  return value.is(Kind::text) || value.is_list_or_tuple() || value.as<Range>() != nullptr;
}

std::optional<Value> find_item(Value value, Value key) {
  if (value.is(Kind::dict)) {
    if (key.is(Kind::list) || key.is(Kind::dict)) return std::nullopt;
    const Value* item = value.dict().find(key);
    return item == nullptr ? std::nullopt : std::optional(*item);
  }
  if (!key.is_integer() || !has_positions(value)) return std::nullopt;
  const int64_t length = *length_of(value);
  const int64_t index = key.integer() + (key.integer() < 0 ? length : 0);
  if (index < 0 || index >= length) return std::nullopt;
  if (value.is_list_or_tuple()) return value.items()[index];
  if (const auto* range = value.as<Range>()) return range->at(index);
  return Value::text(substring(value.text(), index, index + 1), value.flavor());
}

struct Positions {
  int64_t start, stop, step;
  bool includes(int64_t position) const { return step > 0 ? position < stop : position > stop; }
};

Positions positions_of(int64_t length, Value start, Value stop, Value step) {
  for (const Value part : {start, stop, step}) {
    if (!part.is(Kind::none) && !part.is_integer()) reject(part, "a slice's bound", "an integer");
  }
  const int64_t stride =
      step.is_integer() ? std::clamp(step.integer(), -length - 1, length + 1) : 1;
  if (stride == 0) fail(Fault::argument, "the step of a slice must not be 0");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto resolve = [&](Value bound, int64_t fallback) {
    if (bound.is(Kind::none)) return fallback;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? length : 0), lowest, highest);
  };
  return {resolve(start, stride > 0 ? lowest : highest),
          resolve(stop, stride > 0 ? highest : lowest), stride};
}

std::string_view slice_text(std::string_view text, const Positions& positions) {
  const auto [start, stop, step] = positions;
  if (step == 1) return substring(text, start, stop);
  text = step > 0 ? substring(text, start, stop) : substring(text, stop + 1, start + 1);
  spend_steps(text.size());
  TextBuilder out;
  for (int64_t passed = 0; !text.empty(); ++passed) {
    const std::string_view character = step > 0 ? take_character(text) : last_character(text);
    if (step < 0) text.remove_suffix(character.size());
    if (passed % step == 0) out << character;
  }
  return out.text();
}

}  // namespace

std::optional<Value> find_attribute(Value value, std::string_view name) {
  require_defined(value);
  if (value.is(Kind::object)) return value.object().attribute(name);
  if (value.flavor() == Flavor::group && (name == "grouper" || name == "list")) {
    return value.items()[name == "list" ? 1 : 0];
  }
  if (const Builtin* method = find_method(value.kind(), name)) {
    if (method->run == nullptr) return Value::undefined(method->name, Flavor::forbidden);
    return function_value(
        [method, value](const Arguments& arguments) { return invoke(*method, value, arguments); });
  }
  return std::nullopt;
}

Value get_attribute(Value value, std::string_view name) {
  if (const auto attribute = find_attribute(value, name)) return *attribute;
  return find_item(value, Value::text(name)).value_or(Value::undefined(name, Flavor::member));
}

Value get_item(Value value, Value key) {
  require_defined(value);
  if (const auto item = find_item(value, key)) return *item;
  if (!key.is(Kind::text)) {
    return Value::undefined(key.is_number() ? repr_of(key) : type_name(key), Flavor::member);
  }
  return find_attribute(value, key.text()).value_or(Value::undefined(key.text(), Flavor::member));
}

Value get_slice(Value value, Value start, Value stop, Value step) {
  if (!has_positions(value)) reject(value, "what is sliced", "a text or a list");
  const Positions positions = positions_of(*length_of(value), start, stop, step);
  if (value.is(Kind::text)) return Value::text(slice_text(value.text(), positions), value.flavor());

  const Kind kind = value.is(Kind::tuple) ? Kind::tuple : Kind::list;
  const std::span<const Value> items = items_of(value);
  if (positions.step == 1 && positions.start < positions.stop) {
    return Value::sequence(kind, items.first(positions.stop).subspan(positions.start));
  }
  ListBuilder chosen;
  for (int64_t at = positions.start; positions.includes(at); at += positions.step) {
    chosen.push(items[at]);
  }
  return Value::sequence(kind, chosen.items());
}

}  // namespace sprat::jinja
