#include "sprat/server/fields.h"

#include <cmath>

#include "sprat/base/error.h"

namespace sprat::server {
namespace {

const Body absent;

}  // namespace

Body parse_body(std::string_view text) {
  try {
    return parse_ordered(text, "the body");
  } catch (const Error& error) {
    throw Refusal(error.fault() == Fault::resource ? 413 : 400, error.what());
  }
}

Field::Field(const Body& request)
    : value_(&request), read_(std::make_shared<std::set<std::string>>()) {
  if (!request.is_object()) throw Refusal(400, "the body should be a JSON object");
}

Field Field::operator[](const std::string& key) const {
  if (read_) read_->insert(key);
  const bool has = present() && object().contains(key);
  return {has ? &value_->at(key) : &absent, path_.empty() ? key : path_ + "." + key};
}

const std::string& Field::text() const {
  if (!value_->is_string()) reject("a string");
  return value_->get_ref<const std::string&>();
}

const Body& Field::object() const {
  if (!value_->is_object()) reject("an object");
  return *value_;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const bool is_signed = value_->is_number_integer() &&
                         !(value_->is_number_unsigned() && value_->get<uint64_t>() > INT64_MAX);
  const double real = value_->is_number_float() ? value_->get<double>() : NAN;
  if (is_signed || (real == std::floor(real) && std::abs(real) < 0x1p53)) {
    const auto whole = value_->get<int64_t>();
    if (whole >= least && whole <= most) return whole;
  }
  reject(formatted("a whole number from {} to {}", least, most));
}

double Field::number(double least, double most) const {
  const double real = value_->is_number() ? value_->get<double>() : NAN;
  if (!(real >= least && real <= most)) reject(formatted("a number from {} to {}", least, most));
  return real;
}

const std::string& Field::one_of(std::initializer_list<std::string_view> names) const {
  if (std::ranges::none_of(names, [&](std::string_view name) { return is(name); })) {
    reject(formatted("{}{}", names.size() > 1 ? "one of " : "", join(names)));
  }
  return text();
}

std::string Field::text_or(std::string_view fallback) const {
  return present() ? text() : std::string(fallback);
}

bool Field::boolean_or(bool fallback) const {
  if (present() && !value_->is_boolean()) reject("true or false");
  return present() ? value_->get<bool>() : fallback;
}

std::optional<int64_t> Field::optional_integer(int64_t least, int64_t most) const {
  return present() ? std::optional(integer(least, most)) : std::nullopt;
}

std::vector<Field> Field::items(size_t most) const {
  if (present() && !value_->is_array()) reject("an array");
  if (value_->size() > most)
    refuse(formatted("may have at most {} items, not {}", most, value_->size()));
  std::vector<Field> all;
  for (const Body& item : *value_) all.push_back({&item, formatted("{}[{}]", path_, all.size())});
  return all;
}

std::vector<std::string> Field::texts(size_t most) const {
  if (value_->is_string()) return {text()};
  if (present() && !value_->is_array()) reject("a string, or an array of strings");
  std::vector<std::string> all;
  for (const Field& item : items(most)) all.push_back(item.text());
  return all;
}

void Field::reject(std::string_view expected) const {
  if (!present()) refuse(formatted("is missing; it should be {}", expected));
  constexpr size_t most_shown = 40;
  const bool is_short =
      value_->is_primitive() && (!value_->is_string() || text().size() <= most_shown);
  const std::string kind = value_->type_name();
  refuse(formatted("should be {}, not {}", expected,
                   is_short ? dumped(*value_) : (value_->is_string() ? "this " : "an ") + kind));
}

void Field::refuse(std::string_view reason) const {
  throw Refusal(400, formatted("{} {}", path_.empty() ? "\"\"" : path_, reason), path_);
}

void Field::expect_only(const Body& harmless, std::string_view advice) const {
  if (!present() || *value_ == harmless) return;
  refuse(formatted("is not supported{}{}{}",
                   harmless.is_null() ? "" : ", except as " + dumped(harmless),
                   advice.empty() ? "" : "; ", advice));
}

void Field::ignore(std::initializer_list<const char*> keys) const {
  read_->insert(keys.begin(), keys.end());
}

void Field::expect_all_read() const {
  for (const auto& member : value_->items()) {
    if (read_->contains(member.key()) || member.value().is_null()) continue;
    (*this)[member.key()].refuse("is not a field that this server applies; leave it out");
  }
}

}  // namespace sprat::server
