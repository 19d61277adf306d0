// Statements. Expressions are in expression_parser.cpp.
#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/expression_parser.h"

namespace sprat::jinja {
namespace {

using StatementForm = Statement::Form;

constexpr size_t most_parameters = 255;

class Parser : public ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  void run() { read_statements(program_.body, {}); }

 private:
  using Endings = std::initializer_list<std::string_view>;

  // Reads up to and including the name of a tag among `endings`, which it returns.
  std::string_view read_statements(Body& body, Endings endings) {
    const Level level(*this);
    while (peek().type != Type::end) {
      const Lexeme& lexeme = advance();
      if (lexeme.type == Type::data) {
        add(body, StatementForm::output).value = literal(Value::text(lexeme.text));
        continue;
      }
      if (lexeme.type == Type::open_output) {
        Statement& output = add(body, StatementForm::output);
        output.value = tuple();
      } else {
        const std::string_view tag = expect_name();
        if (std::find(endings.begin(), endings.end(), tag) != endings.end()) return tag;
        read_statement(body, tag, endings);
      }
      expect_close();
    }
    if (endings.size() == 0) return {};
    fail(Fault::file, "the template ends where '{}' is still to come", *std::rbegin(endings));
  }

  std::string_view read_body(Body& body, Endings endings) {
    accept(":");
    expect_close();
    return read_statements(body, endings);
  }

  void expect_close() {
    if (peek().type != Type::close_tag) fail_expecting("the end of the tag");
    advance();
  }

  Statement& add(Body& body, StatementForm form) {
    Statement& statement = program_.statements.emplace_back();
    statement.form = form;
    statement.line = peek().line;
    body.statements.push_back(&statement);
    return statement;
  }

  void read_statement(Body& body, std::string_view tag, Endings endings) {
    if (tag == "if") return read_choice(add(body, StatementForm::choice));
    if (tag == "for") return read_loop(add(body, StatementForm::loop));
    if (tag == "break") return void(add(body, StatementForm::break_loop));
    if (tag == "continue") return void(add(body, StatementForm::continue_loop));
    if (tag == "set") return read_set(add(body, StatementForm::set));
    if (tag == "filter") return read_filter(add(body, StatementForm::capture));
    if (tag == "with") return read_with(add(body, StatementForm::with));
    if (tag == "macro") return read_macro(add(body, StatementForm::macro));
    if (tag == "call") return read_call(add(body, StatementForm::call));
    if (tag == "generation")
      return void(read_body(add(body, StatementForm::generation).body, {"endgeneration"}));
    if (tag == "block") return read_block(add(body, StatementForm::block));
    if (tag == "print") return read_print(body);
    if (tag == "autoescape") return read_autoescape(add(body, StatementForm::with));
    if (tag == "include" || tag == "import" || tag == "from" || tag == "extends") {
      add(body, StatementForm::load).name = tag;
      while (peek().type != Type::close_tag) advance();
      return;
    }
    if (endings.size() == 0) fail(Fault::file, "the tag '{}' is unknown or out of place", tag);
    fail(Fault::file, "the tag '{}' is unknown or out of place; '{}' is still to come", tag,
         *std::rbegin(endings));
  }

  void read_choice(Statement& choice) {
    std::string_view tag;
    do {
      Branch& branch = choice.branches.emplace_back();
      branch.condition = tuple_without_conditional();
      tag = read_body(branch.body, {"elif", "else", "endif"});
    } while (tag == "elif");
    if (tag == "else") read_body(choice.branches.emplace_back().body, {"endif"});
  }

  void read_loop(Statement& loop) {
    loop.target = targets();
    expect("in");
    loop.value = tuple_without_conditional();
    if (accept("if")) loop.condition = expression();
    loop.recursive = accept("recursive");
    if (read_body(loop.body, {"else", "endfor"}) == "else") read_body(loop.otherwise, {"endfor"});
  }

  void read_set(Statement& set) {
    set.target = targets();
    if (accept("=")) {
      set.value = tuple();
      return;
    }
    set.form = StatementForm::capture;
    while (accept("|")) set.value = filter(set.value);
    read_body(set.body, {"endset"});
  }

  void read_filter(Statement& capture) {
    do {
      capture.value = filter(capture.value);
    } while (accept("|"));
    read_body(capture.body, {"endfilter"});
  }

  void read_with(Statement& with) {
    while (peek().type != Type::close_tag) {
      if (!with.assignments.empty()) expect(",");
      Expression* const target = targets();
      expect("=");
      with.assignments.push_back({target, expression()});
    }
    read_body(with.body, {"endwith"});
  }

  void read_parameters(Statement& macro) {
    expect("(");
    while (has_next_item(")", macro.assignments.empty())) {
      if (macro.assignments.size() == most_parameters) {
        fail(Fault::resource, "a macro has more than {} parameters, which is the limit",
             most_parameters);
      }
      Expression* const name = make(Expression::Form::variable, {}, expect_name());
      const bool needs_default =
          !macro.assignments.empty() && macro.assignments.back().value != nullptr;
      if (needs_default && !at("=")) fail_expecting("a default value");
      macro.assignments.push_back({name, accept("=") ? expression() : nullptr});
    }
  }

  void read_macro(Statement& macro) {
    macro.name = expect_name();
    read_parameters(macro);
    read_body(macro.body, {"endmacro"});
  }

  void read_call(Statement& call) {
    call.name = "caller";
    if (at("(")) read_parameters(call);
    call.value = expression();
    if (call.value->form != Expression::Form::call) fail(Fault::file, "'call' needs a macro call");
    read_body(call.body, {"endcall"});
  }

  void read_block(Statement& block) {
    const std::string_view name = expect_name();
    block.scoped = accept("scoped");
    read_body(block.body, {"endblock"});
    accept(name);
  }

  void read_print(Body& body) {
    do {
      Statement& output = add(body, StatementForm::output);
      output.value = expression();
    } while (accept(","));
  }

  void read_autoescape(Statement& scope) {
    if (!accept("false") && !accept("False")) {
      fail(Fault::unsupported, "turning 'autoescape' on is not supported; use the filter 'escape'");
    }
    read_body(scope.body, {"endautoescape"});
  }
};

}  // namespace

void parse(std::string_view source, Program& program, int& line) {
  Parser(source, program, line).run();
}

}  // namespace sprat::jinja
