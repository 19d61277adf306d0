#include "sprat/text/ordered_json.h"

#include "sprat/base/error.h"

namespace sprat {
namespace {

constexpr int most_nesting = 64;
constexpr int64_t most_members = 4096;
constexpr int64_t most_values = 1 << 21;

// A first pass that builds nothing, since adding a member to an object searches those before it.
class LimitCheck final : public nlohmann::json_sax<OrderedJson> {
 public:
  explicit LimitCheck(std::string_view source) : source_(source) {}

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
    fail(Fault::resource, "an object may have at most {} members", most_members);
  }

  // The library's message would quote the text around the place.
  bool parse_error(size_t position, const std::string&, const OrderedJson::exception&) override {
    fail(Fault::argument, "{} is not valid JSON in UTF-8, from byte {} on", source_, position);
  }

 private:
  bool count() {
    if (++values_ <= most_values) return true;
    fail(Fault::resource, "{} may have at most {} values", source_, most_values);
  }

  bool open() {
    members_.push_back(0);
    if (std::ssize(members_) <= most_nesting) return count();
    fail(Fault::resource, "{} may be nested at most {} deep", source_, most_nesting);
  }

  bool close() {
    members_.pop_back();
    return true;
  }

  std::string_view source_;
  std::vector<int64_t> members_;
  int64_t values_ = 0;
};

}  // namespace

OrderedJson parse_ordered(std::string_view text, std::string_view source) {
  LimitCheck check(source);
  OrderedJson::sax_parse(text, &check);
  return OrderedJson::parse(text);
}

std::optional<OrderedJson> parse_object(std::string_view text) {
  try {
    OrderedJson value = parse_ordered(text, "it");
    if (value.is_object()) return {std::move(value)};
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string dumped(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace sprat
