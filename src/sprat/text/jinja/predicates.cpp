// Jinja's tests: what can follow `is`.
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/operators.h"

namespace sprat::jinja {
namespace {

template <Kind... Any>
Value is_kind(const Call& call) {
  return Value::boolean((call.self.is(Any) || ...));
}

template <bool Truth>
Value is_boolean(const Call& call) {
  return Value::boolean(call.self.is(Kind::boolean) && is_true(call.self) == Truth);
}

template <Operator Comparison>
Value compares(const Call& call) {
  return apply(Comparison, call.self, call[0]);
}

Value leaves(const Call& call, Value divisor, int remainder) {
  const Value left = apply(Operator::modulo, call.self, divisor);
  return Value::boolean(equal(left, Value::integer(remainder)));
}

template <const Builtin* (*Find)(std::string_view)>
Value names(const Call& call) {
  return Value::boolean(call.self.is(Kind::text) && Find(call.self.text()) != nullptr);
}

Value is_callable(const Call& call) {
  return Value::boolean(call.self.is(Kind::undefined) ||
                        (call.self.is(Kind::object) && call.self.object().is_callable()));
}

Value is_sequence(const Call& call) {
  if (call.self.is(Kind::object)) return Value::boolean(call.self.as<Range>() != nullptr);
  return Value::boolean(is_iterable(call.self));
}

// Equal scalars and texts count as one object, as Python's small and interned ones are.
Value is_same(const Call& call) {
  const Value left = call.self;
  const Value right = call[0];
  if (left.kind() != right.kind() || left.is(Kind::undefined)) return Value::boolean(false);
  if (left.is(Kind::dict)) return Value::boolean(&left.dict() == &right.dict());
  if (left.is_list_or_tuple() && left.items().data() != right.items().data()) {
    return Value::boolean(false);
  }
  return Value::boolean(equal(left, right));
}

constexpr Builtin predicate_table[] = {
    {"defined", "",
     [](const Call& call) { return Value::boolean(!call.self.is(Kind::undefined)); }},
    {"undefined", "", is_kind<Kind::undefined>},
    {"none", "", is_kind<Kind::none>},
    {"boolean", "", is_kind<Kind::boolean>},
    {"true", "", is_boolean<true>},
    {"false", "", is_boolean<false>},
    {"integer", "", is_kind<Kind::integer, Kind::big_integer>},
    {"float", "", is_kind<Kind::real>},
    {"number", "", is_kind<Kind::boolean, Kind::integer, Kind::big_integer, Kind::real>},
    {"string", "", is_kind<Kind::text>},
    {"mapping", "", is_kind<Kind::dict>},
    {"sequence", "", is_sequence},
    {"iterable", "", [](const Call& call) { return Value::boolean(is_iterable(call.self)); }},
    {"callable", "", is_callable},
    {"escaped", "", [](const Call& call) { return Value::boolean(call.self.is_markup()); }},
    {"lower", "", [](const Call& call) { return call_text_method(call.self, "islower", {}); }},
    {"upper", "", [](const Call& call) { return call_text_method(call.self, "isupper", {}); }},
    {"even", "", [](const Call& call) { return leaves(call, Value::integer(2), 0); }},
    {"odd", "", [](const Call& call) { return leaves(call, Value::integer(2), 1); }},
    {"divisibleby", "num", [](const Call& call) { return leaves(call, call[0], 0); }},
    {"filter", "", names<find_filter>},
    {"test", "", names<find_test>},
    {"sameas", "other", is_same},
    {"in", "seq", compares<Operator::in>},
    {"==", "other", compares<Operator::equal>},
    {"eq", "other", compares<Operator::equal>},
    {"equalto", "other", compares<Operator::equal>},
    {"!=", "other", compares<Operator::not_equal>},
    {"ne", "other", compares<Operator::not_equal>},
    {"<", "other", compares<Operator::less>},
    {"lt", "other", compares<Operator::less>},
    {"lessthan", "other", compares<Operator::less>},
    {"<=", "other", compares<Operator::less_or_equal>},
    {"le", "other", compares<Operator::less_or_equal>},
    {">", "other", compares<Operator::greater>},
    {"gt", "other", compares<Operator::greater>},
    {"greaterthan", "other", compares<Operator::greater>},
    {">=", "other", compares<Operator::greater_or_equal>},
    {"ge", "other", compares<Operator::greater_or_equal>},
};

}  // namespace

std::span<const Builtin> predicates() { return predicate_table; }

}  // namespace sprat::jinja
