// The functions that every template can call: Jinja's, and the two that transformers adds.
#include <ctime>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/numbers.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

Value range(const Call& call) {
  const auto bound = [&](size_t index, int64_t fallback) {
    if (!call.given[index]) return fallback;
    if (!call[index].is_integer()) reject(call[index], "an argument of range", "an integer");
    return call[index].integer();
  };
  const int64_t start = call.given[1] ? bound(0, 0) : 0;
  return Value(create<Range>(start, bound(call.given[1] ? 1 : 0, 0), bound(2, 1)));
}

Value dict(const Call& call) {
  const std::span<const Value> sources = call.all.positional;
  if (sources.size() > 1) fail(Fault::argument, "{} takes one argument without a name", call.name);
  Dict* const made = create<Dict>();
  if (!sources.empty() && sources[0].is(Kind::dict)) {
    for (const auto& [key, value] : sources[0].dict().entries()) made->set(key, value);
  } else if (!sources.empty()) {
    require_defined(sources[0]);
    for (const Value pair : items_of(sources[0])) {
      const std::span<const Value> parts = items_of(pair);
      if (parts.size() != 2) fail(Fault::argument, "{} needs pairs of keys and values", call.name);
      made->set(parts[0], parts[1]);
    }
  }
  for (const auto& [key, value] : call.all.keywords) made->set(key, value);
  return Value(made);
}

Value new_namespace(const Call& call) {
  auto* const made = create<Namespace>();
  for (const auto& [key, value] : dict(call).dict().entries()) made->set(key, value);
  return Value(made);
}

class Cycler final : public Object {
 public:
  explicit Cycler(std::span<const Value> items) { items_.append(items); }
  std::string_view type_name() const override { return "cycler"; }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "current") return items_.items()[position_];
    if (name == "items") return Value::tuple(items_.items());
    if (name == "pos") return Value::integer(static_cast<int64_t>(position_));
    if (name != "next" && name != "reset") return std::nullopt;
    return function_value([this, resets = name == "reset"](const Arguments& /*arguments*/) {
      const size_t was = std::exchange(position_, resets ? 0 : (position_ + 1) % items_.size());
      return resets ? Value() : items_.items()[was];
    });
  }

 private:
  ListBuilder items_;
  size_t position_ = 0;
};

Value cycler(const Call& call) {
  if (call.all.positional.empty()) fail(Fault::argument, "cycler needs something to cycle");
  return Value(create<Cycler>(call.all.positional));
}

Value joiner(const Call& call) {
  const Value separator = call.given[0].value_or(Value::text(", "));
  return function_value([separator, next = Value::text("")](const Arguments&) mutable {
    return std::exchange(next, separator);
  });
}

Value raise_exception(const Call& call) {
  fail(Fault::argument, "{}", shortened(text_of(call[0]), 2000));
}

struct Moment {
  std::tm calendar = {};
  long microseconds = 0;
};

Moment now() {
  Moment moment;
  if (const auto fixed = environment("SOURCE_DATE_EPOCH")) {
    const Value number = parse_integer(*fixed, 10).value_or(Value());
    const std::time_t seconds = number.is_integer() ? number.integer() : -1;
    if (seconds < 0 || gmtime_r(&seconds, &moment.calendar) == nullptr) {
      fail(Fault::argument, "SOURCE_DATE_EPOCH should be seconds since 1970, not '{}'", *fixed);
    }
    return moment;
  }
  std::timespec time = {};
  std::timespec_get(&time, TIME_UTC);
  localtime_r(&time.tv_sec, &moment.calendar);
  moment.microseconds = time.tv_nsec / 1000;
  return moment;
}

// Python's clock has no time zone, so %z and %Z are empty, and it adds %f.
Value strftime_now(const Call& call) {
  const Moment moment = now();
  std::string_view rest = call.text(0);
  spend_steps(64 + 16 * rest.size());
  TextBuilder out;
  while (!rest.empty()) {
    if (!rest.starts_with('%')) {
      out << take_character(rest);
      continue;
    }
    const size_t letter = rest.find_first_not_of("_-^#0123456789EO", 1);
    const std::string directive(rest.substr(0, letter == rest.npos ? letter : letter + 1));
    rest.remove_prefix(directive.size());
    char text[256];
    if (directive == "%f") {
      out << formatted("{:06}", moment.microseconds);
    } else if (directive != "%z" && directive != "%Z") {
      out << std::string_view(text,
                              strftime(text, sizeof text, directive.c_str(), &moment.calendar));
    }
  }
  return Value::text(keep(repair_utf8(out.text())));
}

constexpr Builtin global_table[] = {
    {"cycler", "*", cycler},
    {"dict", "*", dict},
    {"joiner", "sep?", joiner},
    {"lipsum", "*", unsupported},
    {"namespace", "*", new_namespace},
    {"raise_exception", "message", raise_exception},
    {"range", "start stop? step?", range},
    {"strftime_now", "format", strftime_now},
};

}  // namespace

std::span<const Builtin> globals() { return global_table; }

}  // namespace sprat::jinja
