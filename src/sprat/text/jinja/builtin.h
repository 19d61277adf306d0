// Filters, tests, methods and global functions are all rows of tables.
#pragma once

#include <array>
#include <initializer_list>

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// The arguments of one call of a builtin, numbered in the order of its parameters.
struct Call {
  std::string_view name;
  /// What is filtered or tested, or whose method this is.
  Value self;
  std::array<std::optional<Value>, 4> given;
  /// Everything, if the parameters are "*". It lasts only as long as the call.
  Arguments all;

  /// None if it was left out.
  Value operator[](size_t index) const { return given[index].value_or(Value()); }
  /// Whether it was given as anything but None.
  bool has(size_t index) const { return !(*this)[index].is(Kind::none); }
  bool flag(size_t index) const { return is_true((*this)[index]); }
  // These throw if it is of another type.
  int64_t integer(size_t index) const;
  int64_t integer_or(size_t index, int64_t fallback) const;
  std::string_view text(size_t index) const;
  std::string_view text_or(size_t index, std::string_view fallback) const;
  std::string_view own_text() const;
  const Dict& own_dict() const;
};

struct Builtin {
  std::string_view name;
  /// Such as "old new count?", where a question mark makes one optional; or "*" for any.
  std::string_view parameters;
  /// Null for a method that would change its object.
  Value (*run)(const Call&);
};

Value invoke(const Builtin& builtin, Value self, const Arguments& arguments);

// Each gives null if there is none of that name.
const Builtin* find_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_global(std::string_view name);
const Builtin* find_method(Kind kind, std::string_view name);

// These throw if there is none.
const Builtin& filter_named(std::string_view name);
const Builtin& test_named(std::string_view name);

/// Calls a method of text, which must exist, on `text` as Python's str() gives it.
Value call_text_method(Value text, std::string_view name, std::initializer_list<Value> arguments);

/// The body of a builtin that Jinja or Python has and sprat does not.
Value unsupported(const Call& call);

// Each table is in the file of its name.
std::span<const Builtin> text_filters();
std::span<const Builtin> web_filters();
std::span<const Builtin> sequence_filters();
std::span<const Builtin> value_filters();
std::span<const Builtin> predicates();
std::span<const Builtin> globals();
std::span<const Builtin> text_methods();
std::span<const Builtin> container_methods(Kind kind);

}  // namespace sprat::jinja
