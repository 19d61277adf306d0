// Jinja's filters that convert a value, and transformers' tojson.
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/text/jinja/access.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/json.h"
#include "sprat/text/jinja/numbers.h"
#include "sprat/text/jinja/operators.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

Value or_default(const Call& call) {
  const bool missing = call.self.is(Kind::undefined) || (call.flag(1) && !is_true(call.self));
  return missing ? call.given[0].value_or(Value::text("")) : call.self;
}

Value attribute(const Call& call) {
  return find_attribute(call.self, call.text(0))
      .value_or(Value::undefined(call.text(0), Flavor::member));
}

Value own_number(const Call& call) {
  if (!call.self.is_number())
    reject(call.self, formatted("the input of {}", call.name), "a number");
  return call.self.is_integer() ? Value::integer(call.self.integer()) : call.self;
}

// Python's float(), or nothing where that fails.
std::optional<double> to_real(Value value) {
  require_defined(value);
  if (value.is_number()) return value.number();
  if (!value.is(Kind::text) && !value.is(Kind::big_integer)) return std::nullopt;
  spend_steps(value.text().size());
  return parse_real(without_space(value.text()));
}

Value as_float(const Call& call) {
  const auto number = to_real(call.self);
  return number ? Value::real(*number) : call.given[0].value_or(Value::real(0));
}

Value as_integer(const Call& call) {
  if (call.self.is(Kind::big_integer)) return call.self;
  if (call.self.is_integer()) return own_number(call);
  const auto number = to_real(call.self);
  if (call.self.is(Kind::text)) {
    const auto whole = parse_integer(without_space(call.self.text()), call.integer_or(1, 10));
    if (whole) return *whole;
  }
  if (!number || !std::isfinite(*number)) return call.given[0].value_or(Value::integer(0));
  return Value::integer(to_integer(*number));
}

Value absolute(const Call& call) {
  const Value number = own_number(call);
  if (number.is(Kind::real)) return Value::real(std::abs(number.number()));
  return apply(Operator::multiply, number, Value::integer(number.integer() < 0 ? -1 : 1));
}

Value round(const Call& call) {
  const Value value = own_number(call);
  const int64_t digits = call.integer_or(0, 0);
  const std::string_view method = call.text_or(1, "common");
  const double number = value.number();
  if (method == "ceil" || method == "floor") {
    const double scale = std::pow(10.0, static_cast<double>(digits));
    const double whole = method == "ceil" ? std::ceil(number * scale) : std::floor(number * scale);
    return Value::real(whole / scale + 0.0);
  }
  if (method != "common") fail(Fault::argument, "round's method is 'common', 'ceil' or 'floor'");
  if (digits >= (value.is_integer() ? 0 : 330) || !std::isfinite(number)) return value;
  spend_steps(16);
  // Going through decimal digits rounds the exact value, as Python does.
  if (digits >= 0) return Value::real(*parse_real(formatted("{:.{}f}", number, digits)));
  const double unit = std::pow(10.0, std::min(static_cast<double>(-digits), 308.0));
  const double rounded = std::nearbyint(number / unit) * unit;
  return value.is_integer() ? Value::integer(to_integer(rounded)) : Value::real(rounded);
}

Value file_size(const Call& call) {
  const auto bytes = to_real(call.self);
  if (!bytes) reject(call.self, "the input of filesizeformat", "a number");
  const bool binary = call.flag(0);
  const double base = binary ? 1024 : 1000;
  if (*bytes == 1) return Value::text("1 Byte");
  if (*bytes < base) return Value::text(keep(formatted("{} Bytes", to_integer(*bytes))));
  std::string_view prefixes = binary ? "KMGTPEZY" : "kMGTPEZY";
  double unit = base;
  for (; prefixes.size() > 1 && *bytes >= unit * base; unit *= base) prefixes.remove_prefix(1);
  return Value::text(
      keep(formatted("{:.1f} {}{}B", *bytes / unit, prefixes[0], binary ? "i" : "")));
}

Value as_json(const Call& call) {
  JsonStyle style{.ensure_ascii = call.flag(0), .sort_keys = call.flag(3)};
  if (call.has(1)) {
    TextBuilder spaces;
    if (!call[1].is(Kind::text)) spaces.repeat(" ", call.integer(1));
    style.indent = call[1].is(Kind::text) ? call.text(1) : spaces.text();
    style.item_separator = ",";
  }
  if (call.has(2)) {
    const std::span<const Value> parts = items_of(call[2]);
    if (parts.size() != 2 || !parts[0].is(Kind::text) || !parts[1].is(Kind::text)) {
      fail(Fault::argument, "the separators for tojson should be two texts");
    }
    style.item_separator = parts[0].text();
    style.key_separator = parts[1].text();
  }
  return Value::text(to_json(call.self, style));
}

Value with_sorted_keys(Value value) {
  const Nesting nesting;
  if (value.is(Kind::dict)) {
    Dict* const sorted = create<Dict>();
    for (const auto& [key, item] : sorted_by_key(value.dict().entries())) {
      sorted->set(key, with_sorted_keys(item));
    }
    return Value(sorted);
  }
  if (!value.is_list_or_tuple()) return value;
  ListBuilder items;
  for (const Value item : value.items()) items.push(with_sorted_keys(item));
  return Value::sequence(value.kind(), items.items());
}

Value pretty_print(const Call& call) {
  const std::string_view text = repr_of(with_sorted_keys(call.self));
  if (count_characters(text) > 80) {
    fail(Fault::unsupported, "'pprint' of a value that needs several lines is not supported");
  }
  return Value::text(text);
}

constexpr Builtin value_filter_table[] = {
    {"abs", "", absolute},
    {"attr", "name", attribute},
    {"d", "default_value? boolean?", or_default},
    {"default", "default_value? boolean?", or_default},
    {"filesizeformat", "binary?", file_size},
    {"float", "default?", as_float},
    {"int", "default? base?", as_integer},
    {"pprint", "", pretty_print},
    {"round", "precision? method?", round},
    {"string", "", [](const Call& call) { return to_text(call.self); }},
    {"tojson", "ensure_ascii? indent? separators? sort_keys?", as_json},
};

}  // namespace

std::span<const Builtin> value_filters() { return value_filter_table; }

}  // namespace sprat::jinja
