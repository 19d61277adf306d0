#include "sprat/text/jinja/evaluator.h"

#include "sprat/base/error.h"
#include "sprat/text/jinja/access.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/printing.h"

namespace sprat::jinja {
namespace {

using Form = Expression::Form;

// Arguments are short-lived, so they stay out of the arena, and only long lists of them count as
// memory.
struct ArgumentList {
  std::vector<Value> positional;
  std::vector<Entry> keywords;

  void add(const Expression& argument, Value value) {
    if (positional.size() + keywords.size() > 32) spend_bytes(2 * sizeof(Entry));
    if (argument.form == Form::keyword) {
      keywords.push_back({Value::text(argument.name), value});
    } else if (argument.form == Form::spread) {
      const std::span<const Value> items = items_of(value);
      spend_bytes(2 * items.size_bytes());
      for (const Value item : items) positional.push_back(item);
    } else if (argument.form == Form::spread_named) {
      if (!value.is(Kind::dict)) reject(value, "what follows '**'", "a mapping");
      spend_bytes(2 * value.dict().entries().size_bytes());
      for (const Entry& entry : value.dict().entries()) {
        if (!entry.key.is(Kind::text)) reject(entry.key, "the name of an argument", "a str");
        keywords.push_back(entry);
      }
    } else {
      positional.push_back(value);
    }
  }
};

Value with_sign(Operator sign, Value number) {
  if (!number.is_number()) reject(number, "what has a sign", "a number");
  return apply(Operator::multiply, number, Value::integer(sign == Operator::add ? 1 : -1));
}

class Global final : public Object {
 public:
  explicit Global(const Builtin& function) : function_(&function) {}
  std::string_view type_name() const override { return "function"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override { return invoke(*function_, {}, arguments); }

  std::optional<Value> attribute(std::string_view name) override {
    if (function_->name != "dict" || name != "fromkeys") return std::nullopt;
    return find_attribute(Value(create<Dict>()), name);
  }

 private:
  const Builtin* function_;
};

}  // namespace

void Scope::reset(const Body& body) {
  spend_steps(body.hidden.size());
  variables_.clear();
  for (const std::string_view name : body.hidden) variables_.push({name, Value::undefined(name)});
}

Scope::Variable* Scope::find_here(std::string_view name) const {
  spend_steps(variables_.size() / 8);
  for (Variable& variable : variables_.items()) {
    if (variable.name == name) return &variable;
  }
  return nullptr;
}

void Scope::set(std::string_view name, Value value) {
  if (Variable* const known = find_here(name)) {
    known->value = value;
  } else {
    variables_.push({name, value});
  }
}

std::optional<Value> Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (scope != this) spend_steps(1);
    if (const Variable* variable = scope->find_here(name)) return variable->value;
  }
  return std::nullopt;
}

Value Evaluator::look_up(std::string_view name, const Scope& scope) const {
  if (const auto value = scope.find(name)) return *value;
  if (const Value* value = variables_.find(name)) return *value;
  if (const Builtin* function = find_global(name)) return Value(create<Global>(*function));
  return Value::undefined(name);
}

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  const Nesting nesting;
  const auto operand = [&](size_t index) { return evaluate(*expression.operands[index], scope); };
  switch (expression.form) {
    case Form::literal: return expression.literal;
    case Form::variable: return look_up(expression.name, scope);
    case Form::list:
    case Form::tuple:
    case Form::dict: return build(expression, scope);
    case Form::negation: return Value::boolean(!is_true(operand(0)));
    case Form::conjunction:
    case Form::disjunction: {
      const Value left = operand(0);
      return is_true(left) == (expression.form == Form::disjunction) ? left : operand(1);
    }
    case Form::comparison: return Value::boolean(compare_chain(expression, scope));
    case Form::concatenation: {
      std::string_view text;
      for (const Expression* piece : expression.operands) {
        text = concatenate(text, text_of(evaluate(*piece, scope)));
      }
      return Value::text(text);
    }
    case Form::conditional:
      if (is_true(operand(1))) return operand(0);
      return expression.operands[2] == nullptr ? Value::undefined("else") : operand(2);
    case Form::call:
    case Form::filter:
    case Form::test: return call(expression, operand(0), scope);
    case Form::compared:
    case Form::keyword:
    case Form::spread:
    case Form::spread_named: return operand(0);
    default: return operate(expression, scope);
  }
}

// The forms that need all their operands first.
Value Evaluator::operate(const Expression& expression, const Scope& scope) {
  Value values[4];
  for (size_t index = 0; index < expression.operands.size(); ++index) {
    if (const Expression* operand = expression.operands[index]) {
      values[index] = evaluate(*operand, scope);
    }
  }
  line_ = expression.line;
  switch (expression.form) {
    case Form::attribute: return get_attribute(values[0], expression.name);
    case Form::item: return get_item(values[0], values[1]);
    case Form::slice: return get_slice(values[0], values[1], values[2], values[3]);
    case Form::sign: return with_sign(expression.operation, values[0]);
    default: return apply(expression.operation, values[0], values[1]);
  }
}

Value Evaluator::build(const Expression& container, const Scope& scope) {
  ListBuilder items;
  items.reserve(container.operands.size());
  for (const Expression* item : container.operands) items.push(evaluate(*item, scope));
  if (container.form == Form::list) return Value::list(items.items());
  if (container.form == Form::tuple) return Value::tuple(items.items());
  Dict* const dict = create<Dict>();
  for (size_t at = 0; at < items.size(); at += 2)
    dict->set(items.items()[at], items.items()[at + 1]);
  return Value(dict);
}

bool Evaluator::compare_chain(const Expression& comparison, const Scope& scope) {
  Value left = evaluate(*comparison.operands[0], scope);
  for (const Expression* side : std::span(comparison.operands).subspan(1)) {
    const Value right = evaluate(*side->operands[0], scope);
    line_ = side->line;
    if (!compare(side->operation, std::exchange(left, right), right)) return false;
  }
  return true;
}

Value Evaluator::filter_block(const Expression* filters, Value text, const Scope& scope) {
  if (filters == nullptr) return text;
  const Nesting nesting;
  return call(*filters, filter_block(filters->operands[0], text, scope), scope);
}

Value Evaluator::call(const Expression& call, Value subject, const Scope& scope, Object* caller) {
  ArgumentList list;
  for (const Expression* argument : std::span(call.operands).subspan(1)) {
    list.add(*argument, evaluate(*argument, scope));
  }
  if (caller != nullptr) list.keywords.push_back({Value::text("caller"), Value(caller)});
  const Arguments arguments{list.positional, list.keywords};
  line_ = call.line;
  if (call.builtin != nullptr) return invoke(*call.builtin, subject, arguments);
  if (call.form == Form::filter) return invoke(filter_named(call.name), subject, arguments);
  if (call.form == Form::test) return invoke(test_named(call.name), subject, arguments);
  if (!subject.is(Kind::object)) reject(subject, "what is called", "a macro or a function");
  return subject.object().call(arguments);
}

void Evaluator::assign(const Expression& target, Value value, Scope& scope) {
  const Nesting nesting;
  if (target.form == Form::variable) return scope.set(target.name, value);
  line_ = target.line;
  if (target.form == Form::attribute) {
    const Value object = evaluate(*target.operands[0], scope);
    auto* const members = object.as<Namespace>();
    if (members == nullptr) reject(object, "what has an attribute set", "a namespace");
    return members->set(Value::text(target.name), value);
  }
  const std::span<const Value> items = items_of(value);
  if (items.size() != target.operands.size()) {
    fail(Fault::argument, "expected {} values to unpack, not {}", target.operands.size(),
         items.size());
  }
  for (size_t at = 0; at < items.size(); ++at) assign(*target.operands[at], items[at], scope);
}

}  // namespace sprat::jinja
