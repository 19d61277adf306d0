#include "sprat/text/jinja/builtin.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

const Builtin* find_in(std::span<const Builtin> table, std::string_view name) {
  for (const Builtin& builtin : table) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

void bind(Call& call, const Builtin& builtin, const Arguments& arguments) {
  std::string_view parameters = builtin.parameters;
  size_t index = 0;
  size_t keywords_used = 0;
  for (; !parameters.empty(); ++index) {
    std::string_view name = parameters.substr(0, parameters.find(' '));
    parameters.remove_prefix(std::min(name.size() + 1, parameters.size()));
    const bool optional = name.ends_with('?');
    name.remove_suffix(optional ? 1 : 0);

    std::optional<Value>& given = call.given.at(index);
    if (index < arguments.positional.size()) given = arguments.positional[index];
    for (const auto& [key, value] : arguments.keywords) {
      if (given || key.text() != name) continue;
      given = value;
      ++keywords_used;
    }
    if (!given && !optional) fail(Fault::argument, "{} needs the argument '{}'", call.name, name);
  }
  if (arguments.positional.size() > index) {
    fail(Fault::argument, "{} takes at most {} arguments, not {}", call.name, index,
         arguments.positional.size());
  }
  if (keywords_used < arguments.keywords.size()) {
    fail(Fault::argument, "{} got an unknown or repeated argument; its parameters are ({})",
         call.name, builtin.parameters);
  }
}

[[noreturn]] void reject_argument(const Call& call, size_t index, std::string_view expected) {
  reject(call[index], formatted("argument {} of {}", index + 1, call.name), expected);
}

}  // namespace

int64_t Call::integer(size_t index) const {
  if (!(*this)[index].is_integer()) reject_argument(*this, index, "an integer");
  // No size or position comes near this, and sums of a few such cannot overflow.
  constexpr int64_t huge = int64_t{1} << 60;
  return std::clamp(given[index]->integer(), -huge, huge);
}

int64_t Call::integer_or(size_t index, int64_t fallback) const {
  return has(index) ? integer(index) : fallback;
}

std::string_view Call::text(size_t index) const {
  if (!(*this)[index].is(Kind::text)) reject_argument(*this, index, "a str");
  return given[index]->text();
}

std::string_view Call::text_or(size_t index, std::string_view fallback) const {
  return has(index) ? text(index) : fallback;
}

std::string_view Call::own_text() const {
  if (!self.is(Kind::text)) reject(self, formatted("the input of {}", name), "a str");
  return self.text();
}

const Dict& Call::own_dict() const {
  if (!self.is(Kind::dict)) reject(self, formatted("the input of {}", name), "a mapping");
  return self.dict();
}

Value invoke(const Builtin& builtin, Value self, const Arguments& arguments) {
  const Nesting nesting;
  spend_steps(2 + arguments.positional.size() + arguments.keywords.size());
  Call call{builtin.name, self, {}, arguments};
  if (builtin.parameters != "*") bind(call, builtin, arguments);
  return builtin.run(call);
}

const Builtin* find_filter(std::string_view name) {
  for (const auto table : {value_filters(), text_filters(), sequence_filters(), web_filters()}) {
    if (const Builtin* filter = find_in(table, name)) return filter;
  }
  return nullptr;
}

const Builtin* find_test(std::string_view name) { return find_in(predicates(), name); }
const Builtin* find_global(std::string_view name) { return find_in(globals(), name); }

const Builtin* find_method(Kind kind, std::string_view name) {
  return find_in(kind == Kind::text ? text_methods() : container_methods(kind), name);
}

const Builtin& filter_named(std::string_view name) {
  if (const Builtin* filter = find_filter(name)) return *filter;
  fail(Fault::argument, "there is no filter named '{}'", shortened(name));
}

const Builtin& test_named(std::string_view name) {
  if (const Builtin* test = find_test(name)) return *test;
  fail(Fault::argument, "there is no test named '{}'", shortened(name));
}

Value call_text_method(Value text, std::string_view name, std::initializer_list<Value> arguments) {
  return invoke(*find_method(Kind::text, name), to_text(text), {arguments});
}

Value unsupported(const Call& call) {
  fail(Fault::unsupported, "'{}' is not supported", call.name);
}

}  // namespace sprat::jinja
