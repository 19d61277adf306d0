#include "sprat/text/jinja/interpreter.h"

#include "sprat/base/error.h"
#include "sprat/text/jinja/evaluator.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

using StatementForm = Statement::Form;

/// How a body ended.
enum class Flow { onward, break_loop, continue_loop };

class Interpreter {
 public:
  Interpreter(const Program& program, const Dict& variables, int& line)
      : evaluator_(variables, line), top_(create<Scope>(nullptr, program.body)), line_(line) {}

  Scope& top() const { return *top_; }
  Flow run(const Body& body, Scope& scope, TextBuilder& out);
  Flow run_loop(const Statement& loop, Value items, int64_t depth, const Scope& outer,
                TextBuilder& out);
  Value run_macro(const Statement& macro, const Scope& home, const Arguments& arguments);

 private:
  Flow run(const Statement& statement, Scope& scope, TextBuilder& out);
  Flow run_capture(const Statement& capture, Scope& scope, TextBuilder& out);
  Flow run_scope(const Statement& statement, const Scope& outer, TextBuilder& out);
  Iterator* chosen_items(const Statement& loop, Value items, const Scope& outer);
  void bind(const Statement& macro, const Arguments& arguments, Scope& scope);

  Evaluator evaluator_;
  Scope* top_;
  int& line_;
};

class Macro final : public Object {
 public:
  Macro(Interpreter& interpreter, const Statement& definition, const Scope& home)
      : interpreter_(interpreter), definition_(definition), home_(home) {}

  std::string_view type_name() const override { return "macro"; }
  void print(TextBuilder& out) override { out << "<Macro '" << definition_.name << "'>"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override {
    return interpreter_.run_macro(definition_, home_, arguments);
  }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "name") return Value::text(definition_.name);
    if (name == "catch_varargs") return Value::boolean(definition_.takes_varargs);
    if (name == "catch_kwargs") return Value::boolean(definition_.takes_kwargs);
    if (name == "caller") return Value::boolean(definition_.takes_caller);
    if (name != "arguments") return std::nullopt;
    ListBuilder names;
    for (const auto& parameter : definition_.assignments) {
      names.push(Value::text(parameter.target->name));
    }
    return Value::tuple(names.items());
  }

 private:
  Interpreter& interpreter_;
  const Statement& definition_;
  const Scope& home_;
};

class RecursiveLoop final : public Loop {
 public:
  RecursiveLoop(const Loop& state, Interpreter& interpreter, const Statement& loop,
                const Scope& outer)
      : Loop(state), interpreter_(interpreter), loop_(loop), outer_(outer) {}

  Value call(const Arguments& arguments) override {
    if (arguments.positional.size() != 1 || !arguments.keywords.empty()) {
      fail(Fault::argument, "a recursive loop takes one argument: the items to loop over");
    }
    TextBuilder out;
    interpreter_.run_loop(loop_, arguments.positional[0], depth() + 1, outer_, out);
    return Value::text(out.text());
  }

 private:
  Interpreter& interpreter_;
  const Statement& loop_;
  const Scope& outer_;
};

Flow Interpreter::run(const Body& body, Scope& scope, TextBuilder& out) {
  const Nesting nesting;
  for (const Statement* statement : body.statements) {
    if (const Flow flow = run(*statement, scope, out); flow != Flow::onward) return flow;
  }
  return Flow::onward;
}

Flow Interpreter::run(const Statement& statement, Scope& scope, TextBuilder& out) {
  line_ = statement.line;
  const auto value = [&] { return evaluator_.evaluate(*statement.value, scope); };
  switch (statement.form) {
    case StatementForm::output: write_text(out, value()); break;
    case StatementForm::choice:
      for (const auto& [condition, body] : statement.branches) {
        if (condition == nullptr || is_true(evaluator_.evaluate(*condition, scope))) {
          return run(body, scope, out);
        }
      }
      break;
    case StatementForm::loop: return run_loop(statement, value(), 0, scope, out);
    case StatementForm::break_loop: return Flow::break_loop;
    case StatementForm::continue_loop: return Flow::continue_loop;
    case StatementForm::set: evaluator_.assign(*statement.target, value(), scope); break;
    case StatementForm::capture: return run_capture(statement, scope, out);
    case StatementForm::with:
    case StatementForm::generation: return run_scope(statement, scope, out);
    case StatementForm::block: return run_scope(statement, statement.scoped ? scope : *top_, out);
    case StatementForm::macro:
      scope.set(statement.name, Value(create<Macro>(*this, statement, scope)));
      break;
    case StatementForm::call: {
      const Value macro = evaluator_.evaluate(*statement.value->operands[0], scope);
      Object* const caller = create<Macro>(*this, statement, scope);
      write_text(out, evaluator_.call(*statement.value, macro, scope, caller));
      break;
    }
    case StatementForm::load:
      fail(Fault::unsupported, "'{}' cannot be used: a chat template has no access to other files",
           statement.name);
  }
  return Flow::onward;
}

Flow Interpreter::run_capture(const Statement& capture, Scope& scope, TextBuilder& out) {
  Scope& inner = *create<Scope>(&scope, capture.body);
  TextBuilder text;
  if (const Flow flow = run(capture.body, inner, text); flow != Flow::onward) return flow;
  const Value result = evaluator_.filter_block(capture.value, Value::text(text.text()), inner);
  if (capture.target == nullptr) {
    write_text(out, result);
  } else {
    evaluator_.assign(*capture.target, result, scope);
  }
  return Flow::onward;
}

Flow Interpreter::run_scope(const Statement& statement, const Scope& outer, TextBuilder& out) {
  Scope& inner = *create<Scope>(&outer, statement.body);
  for (const auto& [target, value] : statement.assignments) {
    evaluator_.assign(*target, evaluator_.evaluate(*value, outer), inner);
  }
  return run(statement.body, inner, out);
}

Iterator* Interpreter::chosen_items(const Statement& loop, Value items, const Scope& outer) {
  if (loop.condition == nullptr) return iterate(items);
  return generate([this, &loop, source = iterate(items), scope = create<Scope>(&outer, Body())] {
    while (const auto item = source->next()) {
      evaluator_.assign(*loop.target, *item, *scope);
      if (is_true(evaluator_.evaluate(*loop.condition, *scope))) return item;
    }
    return std::optional<Value>();
  });
}

Flow Interpreter::run_loop(const Statement& loop, Value items, int64_t depth, const Scope& outer,
                           TextBuilder& out) {
  const Loop start(chosen_items(loop, items, outer),
                   loop.condition == nullptr ? length_of(items) : std::nullopt, depth);
  Loop* const state =
      loop.recursive ? create<RecursiveLoop>(start, *this, loop, outer) : create<Loop>(start);
  Scope& scope = *create<Scope>(&outer, loop.body);
  // Jinja runs `else` unless some turn reached the end of the body.
  bool completed_a_turn = false;
  while (const auto item = state->advance()) {
    scope.reset(loop.body);
    scope.set("loop", Value(state));
    evaluator_.assign(*loop.target, *item, scope);
    const Flow flow = run(loop.body, scope, out);
    if (flow == Flow::break_loop) break;
    completed_a_turn |= flow == Flow::onward;
  }
  if (completed_a_turn || loop.otherwise.statements.empty()) return Flow::onward;
  return run(loop.otherwise, *create<Scope>(&outer, loop.otherwise), out);
}

void Interpreter::bind(const Statement& macro, const Arguments& arguments, Scope& scope) {
  Dict named;
  for (const auto& [key, value] : arguments.keywords) named.set(key, value);
  Dict used;
  const auto take_named = [&](std::string_view name) {
    const Value* value = named.find(name);
    if (value != nullptr) used.set(name, {});
    scope.set(name, value == nullptr ? Value::undefined(name) : *value);
    return value != nullptr;
  };

  std::span<const Value> unused = arguments.positional;
  Growable<Assignment> defaulted;
  for (const Assignment& parameter : macro.assignments) {
    spend_steps(1);
    if (!unused.empty()) {
      scope.set(parameter.target->name, std::exchange(unused, unused.subspan(1)).front());
    } else if (!take_named(parameter.target->name) && parameter.value != nullptr) {
      defaulted.push(parameter);
    }
  }
  if (macro.takes_caller) take_named("caller");

  if (macro.takes_varargs) {
    ListBuilder extra;
    extra.append(unused);
    scope.set("varargs", Value::tuple(extra.items()));
  } else if (!unused.empty()) {
    fail(Fault::argument, "the macro {} takes at most {} arguments, not {}", macro.name,
         macro.assignments.size(), arguments.positional.size());
  }
  Dict* const extra = macro.takes_kwargs ? create<Dict>() : nullptr;
  if (extra != nullptr) scope.set("kwargs", Value(extra));
  for (const auto& [key, value] : named.entries()) {
    if (used.find(key) != nullptr) continue;
    if (extra == nullptr) {
      fail(Fault::argument, "the macro {} has no use for the argument '{}'", macro.name,
           shortened(key.text()));
    }
    extra->set(key, value);
  }
  for (const auto& [target, value] : defaulted.items()) {
    scope.set(target->name, evaluator_.evaluate(*value, scope));
  }
}

Value Interpreter::run_macro(const Statement& macro, const Scope& home,
                             const Arguments& arguments) {
  const Nesting nesting;
  Scope& scope = *create<Scope>(&home, macro.body);
  bind(macro, arguments, scope);
  TextBuilder out;
  run(macro.body, scope, out);
  return Value::text(out.text());
}

}  // namespace

std::string_view interpret(const Program& program, const Dict& variables, int& line) {
  Interpreter interpreter(program, variables, line);
  TextBuilder out;
  interpreter.run(program.body, interpreter.top(), out);
  return out.text();
}

}  // namespace sprat::jinja
