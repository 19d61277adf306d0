#pragma once

#include <initializer_list>
#include <vector>

#include "sprat/text/jinja/lexer.h"

namespace sprat::jinja {

/// Reads expressions by Jinja's grammar, and holds the position for the parser of statements.
class ExpressionParser {
 public:
  ExpressionParser(std::string_view source, Program& program, int& line)
      : program_(program), lexemes_(lex(source, program, line)), line_(line) {}

 protected:
  using Type = Lexeme::Type;
  using Rule = Expression* (ExpressionParser::*)();

  /// Counts one level of recursion while it is in scope, and throws at too many.
  class Level {
   public:
    explicit Level(ExpressionParser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };

  const Lexeme& peek(size_t ahead = 0) const;
  const Lexeme& advance();
  /// Whether the lexeme is this name or symbol.
  bool at(std::string_view word, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  std::string_view expect_name();
  [[noreturn]] void fail_expecting(std::string_view expected);
  /// For lists with an optional final comma: whether another item comes before `closing`.
  bool has_next_item(std::string_view closing, bool is_first);

  Expression* make(Expression::Form form, std::vector<Expression*> operands = {},
                   std::string_view name = {});
  Expression* literal(Value value);

  Expression* expression();
  /// One expression, or several with commas between them.
  Expression* tuple();
  /// The same, where an `if` would belong to the statement.
  Expression* tuple_without_conditional();
  /// What can be assigned to.
  Expression* targets();
  /// A filter's name and arguments.
  Expression* filter(Expression* input);

  Program& program_;

 private:
  Expression* tuple_of(Rule item);
  Expression* disjunction();
  Expression* conjunction();
  Expression* negation();
  Expression* comparison();
  Expression* sum();
  Expression* concatenation();
  Expression* product();
  Expression* power();
  Expression* filtered();
  Expression* signed_value();
  Expression* primary();
  Expression* number();
  Expression* container(Expression::Form form, std::string_view closing);
  Expression* postfix(Expression* value);
  Expression* subscript(Expression* value);
  Expression* test(Expression* input);
  Expression* binary(Rule operand, Operator first, Operator last);
  std::optional<Operator> accept_operator(Operator first, Operator last);
  /// `first`, then the arguments in parentheses if there are any.
  std::vector<Expression*> with_arguments(Expression* first);

  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
  int depth_ = 0;
  int& line_;
};

}  // namespace sprat::jinja
