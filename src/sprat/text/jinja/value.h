// Python's values, as far as a template can see them. Lists, texts and dicts never change once
// they are built, so a Value is a small view that is copied freely.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sprat/text/jinja/sandbox.h"

namespace sprat::jinja {

class Dict;
class Iterator;
class Object;

enum class Kind : uint8_t {
  none,
  undefined,
  boolean,
  integer,
  big_integer,  ///< beyond 64 bits: its digits are kept and printed, but not computed with
  real,
  text,
  list,
  tuple,
  dict,
  object,
};

/// What sets a value apart from others of its kind.
enum class Flavor : uint8_t {
  plain,
  markup,     ///< text marked `safe`: it escapes any text that is added to it
  group,      ///< a tuple from `groupby`, with named fields
  member,     ///< undefined, as an attribute or item that is not there
  forbidden,  ///< undefined, as a method that would change its object
};

class Value {
 public:
  /// None.
  Value() = default;
  explicit Value(const Dict* dict) : kind_(Kind::dict), dict_(dict) {}
  explicit Value(Object* object) : kind_(Kind::object), object_(object) {}

  // Texts and spans are not copied: they must be in the arena, or last as long.
  static Value undefined(std::string_view name, Flavor flavor = Flavor::plain) {
    return {Kind::undefined, flavor, name.data(), name.size()};
  }
  static Value boolean(bool truth) { return {Kind::boolean, truth ? 1 : 0}; }
  static Value integer(int64_t number) { return {Kind::integer, number}; }
  static Value big_integer(std::string_view digits) {
    return {Kind::big_integer, Flavor::plain, digits.data(), digits.size()};
  }
  static Value real(double number);
  /// `text` must be UTF-8.
  static Value text(std::string_view text, Flavor flavor = Flavor::plain) {
    return {Kind::text, flavor, text.data(), text.size()};
  }
  static Value sequence(Kind kind, std::span<const Value> items, Flavor flavor = Flavor::plain) {
    return {kind, flavor, items.data(), items.size()};
  }
  static Value list(std::span<const Value> items) { return sequence(Kind::list, items); }
  static Value tuple(std::span<const Value> items) { return sequence(Kind::tuple, items); }
  static Value pair(Value first, Value second, Flavor flavor = Flavor::plain);

  Kind kind() const { return kind_; }
  Flavor flavor() const { return flavor_; }
  bool is(Kind kind) const { return kind_ == kind; }
  /// As in Python, a bool is an integer.
  bool is_integer() const { return is(Kind::integer) || is(Kind::boolean); }
  bool is_number() const { return is_integer() || is(Kind::real); }
  bool is_list_or_tuple() const { return is(Kind::list) || is(Kind::tuple); }
  bool is_markup() const { return flavor_ == Flavor::markup; }

  // The caller has checked the kind.
  int64_t integer() const { return integer_; }
  double number() const { return is(Kind::real) ? real_ : static_cast<double>(integer_); }
  /// Also the name of an undefined value, and the digits of a big integer.
  std::string_view text() const { return {static_cast<const char*>(data_), size_}; }
  std::span<const Value> items() const { return {static_cast<const Value*>(data_), size_}; }
  const Dict& dict() const { return *dict_; }
  Object& object() const { return *object_; }

  /// Null unless it is an object of that class.
  template <class T>
  T* as() const {
    return is(Kind::object) ? dynamic_cast<T*>(object_) : nullptr;
  }

 private:
  Value(Kind kind, int64_t number) : kind_(kind), integer_(number) {}
  Value(Kind kind, Flavor flavor, const void* data, size_t size)
      : kind_(kind), flavor_(flavor), size_(static_cast<uint32_t>(size)), data_(data) {}

  Kind kind_ = Kind::none;
  Flavor flavor_ = Flavor::plain;
  uint32_t size_ = 0;
  union {
    int64_t integer_ = 0;
    double real_;
    const void* data_;
    const Dict* dict_;
    Object* object_;
  };
};

using ListBuilder = Growable<Value>;

struct Entry {
  Value key, value;
};

/// A hash table that keeps the order of insertion. A key that Python cannot hash throws.
class Dict {
 public:
  const Value* find(Value key) const;
  const Value* find(std::string_view key) const { return find(Value::text(key)); }
  void set(Value key, Value value);
  void set(std::string_view key, Value value) { set(Value::text(key), value); }
  std::span<const Entry> entries() const { return entries_.items(); }

 private:
  /// The slot that has `key`, or the empty one where it belongs.
  uint32_t& slot_of(Value key) const;

  Growable<Entry> entries_;
  /// Each is 0 or one more than an index into entries_. Small dicts have none.
  std::span<uint32_t> slots_;
};

struct Arguments {
  std::span<const Value> positional;
  std::span<const Entry> keywords;
};

/// Any other value: macros, namespaces, ranges and so on. Made with create() and never destroyed.
class Object {
 public:
  virtual std::string_view type_name() const = 0;
  virtual void print(TextBuilder& out);
  virtual std::optional<Value> attribute(std::string_view name);
  virtual std::optional<int64_t> length();
  /// Null if it is not iterable.
  virtual Iterator* iterate();
  virtual bool is_callable() const { return false; }
  virtual Value call(const Arguments& arguments);
};

/// Like Python's generators, these are lazy, have no length and can be read only once.
class Iterator : public Object {
 public:
  std::string_view type_name() const override { return "generator"; }
  Iterator* iterate() override { return this; }
  std::optional<Value> next();

 private:
  virtual std::optional<Value> produce() = 0;
};

/// An iterator over what `producer` returns, until it returns nothing.
template <class Producer>
Iterator* generate(Producer producer) {
  class Generator final : public Iterator {
   public:
    explicit Generator(Producer function) : function_(function) {}

   private:
    std::optional<Value> produce() override { return function_(); }
    Producer function_;
  };
  return create<Generator>(producer);
}

/// Python's name for the type, for messages.
std::string_view type_name(Value value);
/// Throws "WHAT should be EXPECTED, not TYPE", or says which name is undefined.
[[noreturn]] void reject(Value value, std::string_view what, std::string_view expected);
/// Throws if the value is undefined.
void require_defined(Value value);

bool is_true(Value value);
bool equal(Value left, Value right);
/// Nothing if it has no length. Text is measured in code points.
std::optional<int64_t> length_of(Value value);
bool is_iterable(Value value);
Iterator* iterate(Value value);
/// All that iterating gives.
std::span<const Value> items_of(Value value);

}  // namespace sprat::jinja
