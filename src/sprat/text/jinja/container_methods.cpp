// The methods of Python's list, tuple and dict.
#include "sprat/base/error.h"
#include "sprat/text/jinja/access.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/objects.h"

namespace sprat::jinja {
namespace {

Value count(const Call& call) {
  int64_t found = 0;
  for (const Value item : call.self.items()) found += equal(item, call[0]) ? 1 : 0;
  return Value::integer(found);
}

Value index(const Call& call) {
  const Value searched = get_slice(call.self, call[1], call[2], Value());
  for (const Value& item : searched.items()) {
    if (equal(item, call[0])) return Value::integer(&item - call.self.items().data());
  }
  fail(Fault::argument, "index did not find the item in the {}", type_name(call.self));
}

Value copy(const Call& call) { return call.self; }

Value get(const Call& call) {
  const Value* value = call.self.dict().find(call[0]);
  return value == nullptr ? call[1] : *value;
}

Value from_keys(const Call& call) {
  Dict* const dict = create<Dict>();
  for (Iterator* keys = iterate(call[0]); const auto key = keys->next();) dict->set(*key, call[1]);
  return Value(dict);
}

template <DictView::Part Shown>
Value view(const Call& call) {
  return Value(create<DictView>(call.self.dict(), Shown));
}

constexpr Builtin list_methods[] = {
    {"count", "value", count},
    {"index", "value start? stop?", index},
    {"copy", "", copy},
    {"append"},
    {"clear"},
    {"extend"},
    {"insert"},
    {"pop"},
    {"remove"},
    {"reverse"},
    {"sort"},
};

constexpr Builtin dict_methods[] = {
    {"get", "key default?", get},
    {"items", "", view<DictView::Part::items>},
    {"keys", "", view<DictView::Part::keys>},
    {"values", "", view<DictView::Part::values>},
    {"copy", "", copy},
    {"fromkeys", "iterable value?", from_keys},
    {"clear"},
    {"pop"},
    {"popitem"},
    {"setdefault"},
    {"update"},
};

}  // namespace

std::span<const Builtin> container_methods(Kind kind) {
  switch (kind) {
    case Kind::dict: return dict_methods;
    case Kind::list: return list_methods;
    case Kind::tuple: return std::span(list_methods).first(2);
    default: return {};
  }
}

}  // namespace sprat::jinja
