// Jinja decides some things from the text of a template alone: which filters must exist, what
// extras a macro accepts, and where a variable that is set later hides one that was passed in.
#include <unordered_set>

#include "sprat/base/error.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/syntax.h"

namespace sprat::jinja {
namespace {

using StatementForm = Statement::Form;

// One scope. It is surveyed whole before any scope inside it.
class Survey {
 public:
  Survey(Body& body, Survey* outer, Statement* owner, int& line)
      : body_(body), outer_(outer), owner_(owner), line_(line) {}

  void run() {
    if (owner_ != nullptr) enter(*owner_);
    visit(body_, false);
    for (Statement* statement : inner_) {
      Survey(statement->body, this, statement, line_).run();
      if (statement->form == StatementForm::loop)
        Survey(statement->otherwise, this, nullptr, line_).run();
    }
  }

 private:
  bool is_owned_by(StatementForm form) const { return owner_ != nullptr && owner_->form == form; }
  bool is_function() const {
    return is_owned_by(StatementForm::macro) || is_owned_by(StatementForm::call) ||
           is_owned_by(StatementForm::generation) || is_owned_by(StatementForm::block);
  }

  bool is_in_loop(bool through_functions) const {
    if (is_owned_by(StatementForm::loop)) return true;
    if (is_function() && !through_functions) return false;
    return outer_ != nullptr && outer_->is_in_loop(through_functions);
  }

  bool is_mentioned(std::string_view name) const {
    return mentioned_.contains(name) || (outer_ != nullptr && outer_->is_mentioned(name));
  }

  void enter(const Statement& owner) {
    if (owner.form == StatementForm::loop) assign(*owner.target, true);
    visit(owner.condition, false);
    for (const Assignment& assignment : owner.assignments) assign(*assignment.target, true);
    if (owner.form == StatementForm::with) return;
    for (const Assignment& parameter : owner.assignments) visit(parameter.value, false);
  }

  void assign(std::string_view name, bool never_hides) {
    if (name == "loop" && is_in_loop(true)) fail(Fault::file, "'loop' cannot be set in a loop");
    if (!never_hides && !is_mentioned(name)) body_.hidden.push_back(name);
    mentioned_.insert(name);
  }

  void assign(const Expression& target, bool never_hides) {
    line_ = target.line;
    if (target.form == Expression::Form::variable) return assign(target.name, never_hides);
    const bool is_attribute = target.form == Expression::Form::attribute;
    for (const Expression* part : target.operands) {
      is_attribute ? use(part->name) : assign(*part, never_hides);
    }
  }

  void use(std::string_view name) {
    if (!mentioned_.insert(name).second) return;
    if (name != "varargs" && name != "kwargs" && name != "caller") return;
    for (const Survey* scope = this; scope != nullptr; scope = scope->outer_) {
      if (!scope->is_function()) continue;
      Statement& macro = *scope->owner_;
      for (const Assignment& parameter : macro.assignments) {
        if (parameter.target->name == name) return;
      }
      macro.takes_varargs |= name == "varargs";
      macro.takes_kwargs |= name == "kwargs";
      macro.takes_caller |= name == "caller";
    }
  }

  // Under a condition, an unknown filter or test is an error only if it is reached.
  void visit(Expression* expression, bool conditional) {
    if (expression == nullptr) return;
    line_ = expression->line;
    const std::string_view name = expression->name;
    switch (expression->form) {
      case Expression::Form::variable: use(name); break;
      case Expression::Form::conditional: conditional = true; break;
      case Expression::Form::filter:
        expression->builtin = conditional ? find_filter(name) : &filter_named(name);
        break;
      case Expression::Form::test:
        expression->builtin = conditional ? find_test(name) : &test_named(name);
        break;
      default: break;
    }
    for (Expression* operand : expression->operands) visit(operand, conditional);
  }

  void visit(const Body& body, bool conditional) {
    for (Statement* statement : body.statements) visit(*statement, conditional);
  }

  void visit(Statement& statement, bool conditional) {
    line_ = statement.line;
    const StatementForm form = statement.form;
    if ((form == StatementForm::break_loop || form == StatementForm::continue_loop) &&
        !is_in_loop(false)) {
      fail(Fault::file, "'{}' is outside a loop",
           form == StatementForm::break_loop ? "break" : "continue");
    }
    visit(statement.value, conditional);
    for (const Branch& branch : statement.branches) {
      visit(branch.condition, true);
      visit(branch.body, true);
    }
    if (form == StatementForm::with) {
      for (const Assignment& assignment : statement.assignments)
        visit(assignment.value, conditional);
    }
    if (form == StatementForm::macro) assign(statement.name, conditional);
    if (form != StatementForm::loop && statement.target != nullptr)
      assign(*statement.target, conditional);
    if (form != StatementForm::output && form != StatementForm::choice &&
        form != StatementForm::set) {
      inner_.push_back(&statement);
    }
  }

  Body& body_;
  Survey* outer_;
  Statement* owner_;
  int& line_;
  std::unordered_set<std::string_view> mentioned_;
  std::vector<Statement*> inner_;
};

}  // namespace

void analyse(Program& program, int& line) { Survey(program.body, nullptr, nullptr, line).run(); }

}  // namespace sprat::jinja
