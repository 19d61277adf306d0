// Jinja's filters over sequences. Those that give a generator there are just as lazy here.
#include <sys/random.h>

#include "sprat/base/error.h"
#include "sprat/text/jinja/access.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/numbers.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/operators.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

using Next = std::optional<Value>;

// Follows a filter's `attribute` argument, such as "function.name" or 0, from `item`.
Value follow(Value item, Value path, Value fallback = {}) {
  const auto step = [&](Value key) {
    item = get_item(item, key);
    if (item.is(Kind::undefined) && !fallback.is(Kind::none)) item = fallback;
  };
  if (!path.is(Kind::text)) {
    if (!path.is(Kind::none)) step(path);
    return item;
  }
  spend_steps(path.text().size());
  for (std::string_view rest = path.text();;) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    const bool is_index = !part.empty() && part.find_first_not_of("0123456789") == part.npos;
    step(is_index ? *parse_integer(part, 10) : Value::text(part));
    if (part.size() == rest.size()) return item;
    rest.remove_prefix(part.size() + 1);
  }
}

Value sort_key(Value value, bool case_sensitive) {
  if (case_sensitive || !value.is(Kind::text)) return value;
  return Value::text(recase(value.text(), Casing::lower));
}

Value values_of(std::span<const Entry> entries) {
  ListBuilder values;
  for (const Entry& entry : entries) values.push(entry.value);
  return Value::list(values.items());
}

// The arguments after the first `skipped`, copied so that a generator can keep them.
Arguments kept_arguments(const Call& call, size_t skipped) {
  ListBuilder positional;
  Growable<Entry> keywords;
  positional.append(call.all.positional.subspan(skipped));
  keywords.append(call.all.keywords);
  return {positional.items(), keywords.items()};
}

// The filters that choose and map take anything false, None included, as empty.
Iterator* iterate_if_true(Value value) { return iterate(is_true(value) ? value : Value::list({})); }

Value length(const Call& call) {
  if (const auto size = length_of(call.self)) return Value::integer(*size);
  reject(call.self, formatted("the input of {}", call.name), "a text, a list or a mapping");
}

Value first(const Call& call) {
  return iterate(call.self)->next().value_or(Value::undefined("first", Flavor::member));
}

Value last(const Call& call) {
  if (length(call).integer() == 0) return Value::undefined("last", Flavor::member);
  if (call.self.is(Kind::text)) return get_item(call.self, Value::integer(-1));
  return items_of(call.self).back();
}

Value random(const Call& call) {
  const int64_t size = length(call).integer();
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) fail_system("get", "a random number");
  spend_steps(64);
  if (size == 0) return Value::undefined("random", Flavor::member);
  return get_item(call.self, Value::integer(static_cast<int64_t>(bits % size)));
}

Value reverse(const Call& call) {
  if (call.self.is(Kind::text)) return get_slice(call.self, {}, {}, Value::integer(-1));
  const std::span<const Value> items = items_of(call.self);
  const Value backwards(generate([items, left = items.size()]() mutable -> Next {
    return left == 0 ? Next() : items[--left];
  }));
  return call.self.as<Iterator>() == nullptr ? backwards : Value::list(items_of(backwards));
}

Value items(const Call& call) {
  const Dict& dict = call.self.is(Kind::undefined) ? *create<Dict>() : call.own_dict();
  return Value(create<DictView>(dict, DictView::Part::items)->iterate());
}

Value join(const Call& call) {
  const std::string_view separator = call.given[0] ? text_of(call[0]) : "";
  std::string_view before;
  TextBuilder out;
  for (Iterator* source = iterate(call.self); const Next item = source->next();) {
    write_text(out << std::exchange(before, separator), follow(*item, call[1]));
  }
  return Value::text(out.text());
}

Value sum(const Call& call) {
  Value total = call.given[1].value_or(Value::integer(0));
  for (Iterator* source = iterate(call.self); const Next item = source->next();) {
    total = apply(Operator::add, total, follow(*item, call[0]));
  }
  return total;
}

Value extreme(const Call& call) {
  const Operator beats = call.name == "min" ? Operator::less : Operator::greater;
  std::optional<Entry> best;
  for (Iterator* source = iterate(call.self); const Next item = source->next();) {
    const Value key = sort_key(follow(*item, call[1]), call.flag(0));
    if (!best || compare(beats, key, best->key)) best = {key, *item};
  }
  return best ? best->value : Value::undefined(call.name, Flavor::member);
}

Value sort(const Call& call) {
  const Value attribute = call[2];
  const auto paths = attribute.is(Kind::text)
                         ? call_text_method(attribute, "split", {Value::text(",")}).items()
                         : std::span(&attribute, 1);
  Growable<Entry> keyed;
  for (const Value item : items_of(call.self)) {
    ListBuilder key;
    for (const Value path : paths) key.push(sort_key(follow(item, path), call.flag(1)));
    keyed.push({Value::list(key.items()), item});
  }
  return values_of(sorted_by_key(keyed.items(), call.flag(0)));
}

Value sort_dict(const Call& call) {
  const std::string_view by = call.text_or(1, "key");
  if (by != "key" && by != "value") fail(Fault::argument, "dictsort sorts by 'key' or 'value'");
  Growable<Entry> keyed;
  for (const auto& [key, value] : call.own_dict().entries()) {
    keyed.push({sort_key(by == "key" ? key : value, call.flag(0)), Value::pair(key, value)});
  }
  return values_of(sorted_by_key(keyed.items(), call.flag(2)));
}

Value group_by(const Call& call) {
  Growable<Entry> keyed;
  for (const Value item : items_of(call.self)) {
    keyed.push({sort_key(follow(item, call[0], call[1]), call.flag(2)), item});
  }
  ListBuilder groups;
  for (auto rest = sorted_by_key(keyed.items()); !rest.empty();) {
    size_t size = 1;
    while (size < rest.size() && equal(rest[size].key, rest[0].key)) ++size;
    groups.push(Value::pair(follow(rest[0].value, call[0], call[1]), values_of(rest.first(size)),
                            Flavor::group));
    rest = rest.subspan(size);
  }
  return Value::list(groups.items());
}

Value unique(const Call& call) {
  return Value(generate([source = iterate(call.self), seen = create<Dict>(), exact = call.flag(0),
                         path = call[1]]() -> Next {
    while (const Next item = source->next()) {
      const Value key = sort_key(follow(*item, path), exact);
      if (seen->find(key) != nullptr) continue;
      seen->set(key, {});
      return item;
    }
    return std::nullopt;
  }));
}

Value batch(const Call& call) {
  const int64_t size = call.integer(0);
  if (size <= 0) fail(Fault::argument, "the size for batch must be positive");
  return Value(generate([source = iterate(call.self), size, fill = call[1]]() -> Next {
    ListBuilder row;
    for (Next item; std::ssize(row) < size && (item = source->next());) row.push(*item);
    if (row.empty()) return std::nullopt;
    while (!fill.is(Kind::none) && std::ssize(row) < size) row.push(fill);
    return Value::list(row.items());
  }));
}

Value slice(const Call& call) {
  const int64_t count = call.integer(0);
  if (count <= 0) fail(Fault::argument, "the number of slices must be positive");
  const std::span<const Value> all = items_of(call.self);
  return Value(
      generate([all, count, fill = call[1], rest = all, made = size_t{0}]() mutable -> Next {
        if (made == static_cast<size_t>(count)) return std::nullopt;
        const bool is_longer = made++ < all.size() % count;
        const size_t size = all.size() / count + (is_longer ? 1 : 0);
        ListBuilder column;
        column.append(std::exchange(rest, rest.subspan(size)).first(size));
        if (!is_longer && !fill.is(Kind::none)) column.push(fill);
        return Value::list(column.items());
      }));
}

Value map_attribute(const Call& call) {
  return Value(generate([source = iterate_if_true(call.self), path = call[0], fallback = call[1]] {
    const Next item = source->next();
    return item ? follow(*item, path, fallback) : item;
  }));
}

Value map(const Call& call) {
  if (call.all.positional.empty()) {
    return invoke({"map", "attribute default?", map_attribute}, call.self, call.all);
  }
  return Value(
      generate([source = iterate_if_true(call.self), name = text_of(call.all.positional[0]),
                arguments = kept_arguments(call, 1)] {
        const Next item = source->next();
        return item ? invoke(filter_named(name), *item, arguments) : item;
      }));
}

// select, reject, selectattr and rejectattr.
Value choose(const Call& call) {
  const std::span<const Value> given = call.all.positional;
  const size_t paths = call.name.ends_with("attr") ? 1 : 0;
  if (given.size() < paths) fail(Fault::argument, "{} needs an attribute's name", call.name);
  const bool has_test = given.size() > paths;
  return Value(generate(
      [source = iterate_if_true(call.self), has_test, wanted = call.name.starts_with("select"),
       path = paths == 0 ? Value() : given[0], test = has_test ? text_of(given[paths]) : "",
       arguments = kept_arguments(call, paths + (has_test ? 1 : 0))]() -> Next {
        while (const Next item = source->next()) {
          const Value tested = follow(*item, path);
          const Value verdict = has_test ? invoke(test_named(test), tested, arguments) : tested;
          if (is_true(verdict) == wanted) return item;
        }
        return std::nullopt;
      }));
}

constexpr Builtin sequence_filter_table[] = {
    {"batch", "linecount fill_with?", batch},
    {"count", "", length},
    {"dictsort", "case_sensitive? by? reverse?", sort_dict},
    {"first", "", first},
    {"groupby", "attribute default? case_sensitive?", group_by},
    {"items", "", items},
    {"join", "d? attribute?", join},
    {"last", "", last},
    {"length", "", length},
    {"list", "", [](const Call& call) { return Value::list(items_of(call.self)); }},
    {"map", "*", map},
    {"max", "case_sensitive? attribute?", extreme},
    {"min", "case_sensitive? attribute?", extreme},
    {"random", "", random},
    {"reject", "*", choose},
    {"rejectattr", "*", choose},
    {"reverse", "", reverse},
    {"select", "*", choose},
    {"selectattr", "*", choose},
    {"slice", "slices fill_with?", slice},
    {"sort", "reverse? case_sensitive? attribute?", sort},
    {"sum", "attribute? start?", sum},
    {"unique", "case_sensitive? attribute?", unique},
};

}  // namespace

std::span<const Builtin> sequence_filters() { return sequence_filter_table; }

}  // namespace sprat::jinja
