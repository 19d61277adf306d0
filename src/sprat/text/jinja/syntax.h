// A parsed template. Nodes point at each other but belong to flat lists, so that destroying a deep
// tree takes no recursion.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/jinja/operators.h"
#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

struct Builtin;

struct Expression {
  /// The comments give the operands. A null operand is a part that was left out.
  enum class Form : uint8_t {
    literal,
    variable,
    list,
    tuple,
    dict,           ///< keys and values in turn
    attribute,      ///< object
    item,           ///< object, key
    slice,          ///< object, start, stop, step
    sign,           ///< number
    negation,       ///< value
    binary,         ///< left, right
    conjunction,    ///< left, right
    disjunction,    ///< left, right
    comparison,     ///< first, then each `compared`
    compared,       ///< right side
    concatenation,  ///< pieces
    conditional,    ///< value, condition, alternative
    call,           ///< function, arguments
    filter,         ///< input (null for the text of a block), arguments
    test,           ///< input, arguments
    keyword,        ///< as an argument: name=value
    spread,         ///< as an argument: *value
    spread_named,   ///< as an argument: **value
  };

  Form form;
  int line = 0;
  std::vector<Expression*> operands;
  /// Of the variable, attribute, keyword, filter or test.
  std::string_view name;
  Value literal;
  Operator operation = Operator::add;
  /// The filter or test, if there is one of that name.
  const Builtin* builtin = nullptr;
  /// The number of levels below this one.
  int height = 0;
};

struct Statement;

struct Body {
  std::vector<Statement*> statements;
  /// If the body is a scope: the variables that are undefined in it until it sets them, whatever
  /// the template was given.
  std::vector<std::string_view> hidden;
};

/// One part of an `if`. That of `else` has no condition.
struct Branch {
  Expression* condition = nullptr;
  Body body;
};

/// A parameter with its default, if it has one, or an assignment of `with`.
struct Assignment {
  Expression* target = nullptr;
  Expression* value = nullptr;
};

struct Statement {
  /// The comments give the fields that each uses.
  enum class Form : uint8_t {
    output,         ///< value
    choice,         ///< branches
    loop,           ///< target, value, condition, body, otherwise, recursive
    break_loop,     ///<
    continue_loop,  ///<
    set,            ///< target, value
    capture,        ///< body, through the filter `value` if any, to the target or else the output
    with,           ///< assignments, body
    macro,          ///< name, assignments, body
    call,           ///< value, with a macro of assignments and body as its `caller`
    generation,     ///< body
    block,          ///< body, scoped
    load,           ///< name: a tag that needs other templates
  };

  Form form;
  int line = 0;
  std::string_view name;
  Expression* target = nullptr;
  Expression* value = nullptr;
  Expression* condition = nullptr;
  std::vector<Assignment> assignments;
  std::vector<Branch> branches;
  Body body, otherwise;
  bool recursive = false;
  bool scoped = false;
  // A macro accepts these only if its body mentions them.
  bool takes_varargs = false;
  bool takes_kwargs = false;
  bool takes_caller = false;
};

struct Program {
  /// What the names and texts in the tree point into.
  std::deque<std::string> texts;
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  Body body;
};

// The stages of reading a template. Each keeps `line` at where it is, for the caller to add to any
// error that it throws.

void parse(std::string_view source, Program& program, int& line);
/// Applies the rules that Jinja applies while compiling.
void analyse(Program& program, int& line);

}  // namespace sprat::jinja
