#pragma once

#include <optional>
#include <string_view>

#include "sprat/text/jinja/syntax.h"

namespace sprat::jinja {

/// The variables of one body. Scopes live in the arena, since macros and loops keep them.
class Scope {
 public:
  Scope(const Scope* outer, const Body& body) : outer_(outer) { reset(body); }

  /// Forgets what `body` has set, for another turn of a loop.
  void reset(const Body& body);
  void set(std::string_view name, Value value);
  /// Also looks in the scopes around this one.
  std::optional<Value> find(std::string_view name) const;

 private:
  struct Variable {
    std::string_view name;
    Value value;
  };
  Variable* find_here(std::string_view name) const;

  const Scope* outer_;
  Growable<Variable> variables_;
};

/// Gives expressions their values, and keeps `line` at the one that it is working on.
class Evaluator {
 public:
  Evaluator(const Dict& variables, int& line) : variables_(variables), line_(line) {}

  Value evaluate(const Expression& expression, const Scope& scope);
  /// Evaluates a chain of filters that starts from the text of a block.
  Value filter_block(const Expression* filters, Value text, const Scope& scope);
  /// Evaluates a call, filter or test of `subject`, with the keyword `caller` if that is given.
  Value call(const Expression& call, Value subject, const Scope& scope, Object* caller = nullptr);
  /// Sets a variable or a namespace's attribute, or unpacks into several.
  void assign(const Expression& target, Value value, Scope& scope);

 private:
  Value look_up(std::string_view name, const Scope& scope) const;
  Value build(const Expression& container, const Scope& scope);
  Value operate(const Expression& expression, const Scope& scope);
  bool compare_chain(const Expression& comparison, const Scope& scope);

  const Dict& variables_;
  int& line_;
};

}  // namespace sprat::jinja
