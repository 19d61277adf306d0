#include "sprat/text/jinja/expression_parser.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/numbers.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

using Form = Expression::Form;

// Both are beyond what Jinja itself can compile.
constexpr int deepest_recursion = 200;
constexpr int tallest_expression = 500;

void check_target(const Expression& target) {
  if (target.form == Form::tuple) {
    for (const Expression* part : target.operands) check_target(*part);
    return;
  }
  const Expression& named = target.form == Form::attribute ? *target.operands[0] : target;
  if (named.form != Form::variable) {
    fail(Fault::file, "only a variable or a namespace's attribute can be assigned to");
  }
}

}  // namespace

ExpressionParser::Level::Level(ExpressionParser& parser) : depth_(parser.depth_) {
  if (++depth_ > deepest_recursion) {
    fail(Fault::resource, "the template nests more than {} levels deep, which is the limit",
         deepest_recursion);
  }
}

const Lexeme& ExpressionParser::peek(size_t ahead) const {
  return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& ExpressionParser::advance() {
  const Lexeme& lexeme = peek();
  line_ = lexeme.line;
  ++position_;
  return lexeme;
}

bool ExpressionParser::at(std::string_view word, size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.type == Type::name || lexeme.type == Type::symbol) && lexeme.text == word;
}

bool ExpressionParser::accept(std::string_view word) {
  if (!at(word)) return false;
  advance();
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) fail_expecting(formatted("'{}'", word));
}

std::string_view ExpressionParser::expect_name() {
  if (peek().type != Type::name) fail_expecting("a name");
  return advance().text;
}

void ExpressionParser::fail_expecting(std::string_view expected) {
  fail(Fault::file, "expected {}, not '{}'", expected, shortened(advance().text));
}

bool ExpressionParser::has_next_item(std::string_view closing, bool is_first) {
  if (!is_first && !at(closing) && !accept(",")) fail_expecting(formatted("',' or '{}'", closing));
  return !accept(closing);
}

Expression* ExpressionParser::make(Form form, std::vector<Expression*> operands,
                                   std::string_view name) {
  Expression& made = program_.expressions.emplace_back();
  made = {form, line_, std::move(operands), name};
  for (const Expression* operand : made.operands) {
    if (operand != nullptr) made.height = std::max(made.height, operand->height + 1);
  }
  if (made.height > tallest_expression) {
    fail(Fault::resource, "an expression nests more than {} levels deep, which is the limit",
         tallest_expression);
  }
  return &made;
}

Expression* ExpressionParser::literal(Value value) {
  Expression* const made = make(Form::literal);
  made->literal = value;
  return made;
}

Expression* ExpressionParser::tuple_of(Rule item) {
  Expression* const first = (this->*item)();
  if (!at(",")) return first;
  std::vector<Expression*> items = {first};
  while (accept(",") && peek().type != Type::close_tag && !at(")")) {
    items.push_back((this->*item)());
  }
  return make(Form::tuple, std::move(items));
}

Expression* ExpressionParser::tuple() { return tuple_of(&ExpressionParser::expression); }

Expression* ExpressionParser::tuple_without_conditional() {
  return tuple_of(&ExpressionParser::disjunction);
}

Expression* ExpressionParser::targets() {
  Expression* const target = tuple_of(&ExpressionParser::signed_value);
  check_target(*target);
  return target;
}

Expression* ExpressionParser::expression() {
  const Level level(*this);
  Expression* value = disjunction();
  while (accept("if")) {
    value =
        make(Form::conditional, {value, disjunction(), accept("else") ? expression() : nullptr});
  }
  return value;
}

Expression* ExpressionParser::disjunction() {
  Expression* left = conjunction();
  while (accept("or")) left = make(Form::disjunction, {left, conjunction()});
  return left;
}

Expression* ExpressionParser::conjunction() {
  Expression* left = negation();
  while (accept("and")) left = make(Form::conjunction, {left, negation()});
  return left;
}

Expression* ExpressionParser::negation() {
  if (!accept("not")) return comparison();
  const Level level(*this);
  return make(Form::negation, {negation()});
}

std::optional<Operator> ExpressionParser::accept_operator(Operator first, Operator last) {
  if (last == Operator::not_in && at("not") && at("in", 1)) {
    position_ += 2;
    return last;
  }
  for (auto index = static_cast<int>(first); index <= static_cast<int>(last); ++index) {
    if (accept(operator_spellings[index])) return static_cast<Operator>(index);
  }
  return std::nullopt;
}

Expression* ExpressionParser::comparison() {
  std::vector<Expression*> sides = {sum()};
  while (const auto operation = accept_operator(Operator::equal, Operator::not_in)) {
    sides.push_back(make(Form::compared, {sum()}));
    sides.back()->operation = *operation;
  }
  return sides.size() == 1 ? sides[0] : make(Form::comparison, std::move(sides));
}

Expression* ExpressionParser::binary(Rule operand, Operator first, Operator last) {
  Expression* left = (this->*operand)();
  while (const auto operation = accept_operator(first, last)) {
    left = make(Form::binary, {left, (this->*operand)()});
    left->operation = *operation;
  }
  return left;
}

Expression* ExpressionParser::sum() {
  return binary(&ExpressionParser::concatenation, Operator::add, Operator::subtract);
}

Expression* ExpressionParser::concatenation() {
  std::vector<Expression*> pieces = {product()};
  while (accept("~")) pieces.push_back(product());
  return pieces.size() == 1 ? pieces[0] : make(Form::concatenation, std::move(pieces));
}

Expression* ExpressionParser::product() {
  return binary(&ExpressionParser::power, Operator::multiply, Operator::modulo);
}

Expression* ExpressionParser::power() {
  return binary(&ExpressionParser::filtered, Operator::power, Operator::power);
}

Expression* ExpressionParser::filtered() {
  Expression* value = signed_value();
  while (at("|") || at("is") || at("(")) {
    value = accept("|")    ? filter(value)
            : accept("is") ? test(value)
                           : make(Form::call, with_arguments(value));
  }
  return value;
}

Expression* ExpressionParser::signed_value() {
  const auto sign = accept_operator(Operator::add, Operator::subtract);
  if (!sign) return postfix(primary());
  const Level level(*this);
  Expression* const value = make(Form::sign, {signed_value()});
  value->operation = *sign;
  return value;
}

Expression* ExpressionParser::primary() {
  if (accept("true") || accept("True")) return literal(Value::boolean(true));
  if (accept("false") || accept("False")) return literal(Value::boolean(false));
  if (accept("none") || accept("None")) return literal(Value());
  if (peek().type == Type::name) return make(Form::variable, {}, advance().text);
  if (peek().type == Type::integer || peek().type == Type::real) return number();
  if (peek().type == Type::string) {
    std::string& text = program_.texts.emplace_back();
    while (peek().type == Type::string) text += advance().text;
    return literal(Value::text(text));
  }
  if (accept("[")) return container(Form::list, "]");
  if (accept("{")) return container(Form::dict, "}");
  if (!accept("(")) fail_expecting("a value");
  Expression* const inside = at(")") ? make(Form::tuple) : tuple();
  expect(")");
  return inside;
}

Expression* ExpressionParser::number() {
  if (peek().type == Type::real) return literal(Value::real(*parse_real(advance().text)));
  const auto value = parse_integer(peek().text, 0);
  if (!value) fail_expecting("a number");
  advance();
  return literal(*value);
}

Expression* ExpressionParser::container(Form form, std::string_view closing) {
  std::vector<Expression*> items;
  while (has_next_item(closing, items.empty())) {
    items.push_back(expression());
    if (form != Form::dict) continue;
    expect(":");
    items.push_back(expression());
  }
  return make(form, std::move(items));
}

Expression* ExpressionParser::postfix(Expression* value) {
  while (at(".") || at("[") || at("(")) {
    if (accept(".")) {
      value = peek().type == Type::integer ? make(Form::item, {value, number()})
                                           : make(Form::attribute, {value}, expect_name());
    } else {
      value = accept("[") ? subscript(value) : make(Form::call, with_arguments(value));
    }
  }
  return value;
}

Expression* ExpressionParser::subscript(Expression* value) {
  const auto bound = [&] { return at(":") || at("]") ? nullptr : expression(); };
  Expression* const key = at(":") ? nullptr : tuple();
  Expression* const result =
      accept(":") ? make(Form::slice, {value, key, bound(), accept(":") ? bound() : nullptr})
                  : make(Form::item, {value, key});
  expect("]");
  return result;
}

std::vector<Expression*> ExpressionParser::with_arguments(Expression* first) {
  std::vector<Expression*> operands = {first};
  if (!accept("(")) return operands;
  bool after_names = false;
  while (has_next_item(")", operands.size() == 1)) {
    if (accept("*")) {
      operands.push_back(make(Form::spread, {expression()}));
    } else if (accept("**")) {
      operands.push_back(make(Form::spread_named, {expression()}));
      after_names = true;
    } else if (peek().type == Type::name && at("=", 1)) {
      const std::string_view name = advance().text;
      advance();
      operands.push_back(make(Form::keyword, {expression()}, name));
      after_names = true;
    } else {
      if (after_names) fail_expecting("an argument with a name");
      operands.push_back(expression());
    }
  }
  return operands;
}

Expression* ExpressionParser::filter(Expression* input) {
  const std::string_view name = expect_name();
  return make(Form::filter, with_arguments(input), name);
}

Expression* ExpressionParser::test(Expression* input) {
  const bool negated = accept("not");
  const std::string_view name = expect_name();
  if (at("is")) fail(Fault::file, "tests cannot be chained with 'is'");
  // One argument needs no parentheses, as in `n is divisibleby 3`.
  const Type next = peek().type;
  const bool bare = next == Type::string || next == Type::integer || next == Type::real ||
                    at("[") || at("{") ||
                    (next == Type::name && !at("else") && !at("or") && !at("and"));
  Expression* const result =
      make(Form::test, bare ? std::vector{input, postfix(primary())} : with_arguments(input), name);
  return negated ? make(Form::negation, {result}) : result;
}

}  // namespace sprat::jinja
