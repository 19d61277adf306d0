// The kinds of Object that several parts of the engine know.
#pragma once

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

class Range final : public Object {
 public:
  /// Throws if it is longer than Jinja's sandbox allows.
  Range(int64_t start, int64_t stop, int64_t step);

  std::string_view type_name() const override { return "range"; }
  void print(TextBuilder& out) override;
  std::optional<Value> attribute(std::string_view name) override;
  std::optional<int64_t> length() override { return length_; }
  Iterator* iterate() override;
  Value at(int64_t index) const;

 private:
  int64_t start_, stop_, step_, length_ = 0;
};

/// What a dict's keys(), values() and items() give.
class DictView final : public Object {
 public:
  enum class Part { keys, values, items };
  DictView(const Dict& dict, Part part) : dict_(&dict), part_(part) {}

  std::string_view type_name() const override;
  void print(TextBuilder& out) override;
  std::optional<int64_t> length() override { return dict_->entries().size(); }
  Iterator* iterate() override;
  bool has_same_members(const DictView& other) const;

 private:
  const Dict* dict_;
  Part part_;
};

/// The one container that a template can change.
class Namespace final : public Object {
 public:
  std::string_view type_name() const override { return "namespace"; }
  void print(TextBuilder& out) override;
  std::optional<Value> attribute(std::string_view name) override;
  void set(Value name, Value value);

 private:
  Dict members_;
  bool printing_ = false;
};

/// The variable `loop`. It reads ahead only when it is asked about what is to come, since a loop's
/// condition can depend on what the body has done so far.
class Loop : public Object {
 public:
  /// `length` is that of `source`, if it is known.
  Loop(Iterator* source, std::optional<int64_t> length, int64_t depth)
      : source_(source), length_(length), depth_(depth) {}

  std::optional<Value> advance();
  int64_t depth() const { return depth_; }

  std::string_view type_name() const override { return "loop"; }
  void print(TextBuilder& out) override;
  std::optional<Value> attribute(std::string_view name) override;
  std::optional<int64_t> length() override;
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override;

 private:
  std::optional<Value> peek();
  Value cycle(const Arguments& arguments) const;
  Value changed(const Arguments& arguments);

  Iterator* source_;
  std::optional<int64_t> length_;
  int64_t depth_;
  int64_t index_ = -1;
  ListBuilder ahead_;
  size_t taken_ = 0;  ///< how many of ahead_ have had their turn
  Value current_ = Value::undefined("previtem", Flavor::member);
  Value previous_;
  Value last_changed_;
};

/// A function as a value.
template <class Function>
Value function_value(Function function) {
  class Callable final : public Object {
   public:
    explicit Callable(Function body) : body_(body) {}
    std::string_view type_name() const override { return "function"; }
    bool is_callable() const override { return true; }
    Value call(const Arguments& arguments) override { return body_(arguments); }

   private:
    Function body_;
  };
  return Value(create<Callable>(function));
}

}  // namespace sprat::jinja
