#include "sprat/server/fields.h"

#include <cmath>

#include "sprat/base/strings.h"

namespace sprat::server {
namespace {

// A first pass that builds nothing, since adding a member to a Body searches those before it.
class LimitCheck final : public nlohmann::json_sax<Body> {
 public:
  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t&) override {
    if (++members_.back() <= most_members) return true;
    throw Refusal(413, formatted("an object may have at most {} members", most_members));
  }

  // The library's message would quote the text around the place.
  bool parse_error(size_t position, const std::string&, const Body::exception&) override {
    throw Refusal(400, formatted("the body is not valid JSON in UTF-8, from byte {} on", position));
  }

 private:
  bool count() {
    if (++values_ <= most_values) return true;
    throw Refusal(413, formatted("a body may have at most {} values", most_values));
  }

  bool open() {
    members_.push_back(0);
    if (std::ssize(members_) <= most_nesting) return count();
    throw Refusal(413, formatted("a body may be nested at most {} deep", most_nesting));
  }

  bool close() {
    members_.pop_back();
    return true;
  }

  std::vector<int64_t> members_;
  int64_t values_ = 0;
};

const Body absent;

}  // namespace

Body parse_body(std::string_view text) {
  LimitCheck check;
  Body::sax_parse(text, &check);
  return Body::parse(text);
}

std::optional<Body> parse_object(std::string_view text) {
  try {
    Body body = parse_body(text);
    if (body.is_object()) return {std::move(body)};
    return std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

std::string dumped(const Body& body) {
  return body.dump(-1, ' ', false, Body::error_handler_t::replace);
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
  throw Refusal(400, formatted("{} {}", path_, reason), path_);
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
