#include "sprat/text/ordered_json.h"

#include <map>
#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/json_text.h"

namespace sprat {
namespace {

constexpr int most_nesting = 64;
constexpr int64_t most_members = 4096;
constexpr int64_t most_values = 1 << 21;

// Takes the events of nlohmann's parser. The library's own builder searches an object for each key
// that it adds, and copies all that is inside it whenever it grows.
class BoundedBuilder final : public nlohmann::json_sax<OrderedJson> {
 public:
  explicit BoundedBuilder(std::string_view source) : source_(source), open_(1) {}

  OrderedJson take_result() { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool truth) override { return add(truth); }
  bool number_integer(number_integer_t number) override { return add(number); }
  bool number_unsigned(number_unsigned_t number) override { return add(number); }
  bool number_float(number_float_t number, const string_t&) override { return add(number); }
  bool string(string_t& text) override { return add(text); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_array() override { return add(close().values); }

  bool key(string_t& name) override {
    std::vector<std::string>& keys = open_.back().keys;
    keys.push_back(name);
    if (std::ssize(keys) <= most_members) return true;
    fail(Fault::resource, "an object may have at most {} members", most_members);
  }

  // As in Python, a key that comes twice keeps its first place and its last value.
  bool end_object() override {
    Container given = close();
    OrderedJson object = OrderedJson::object();
    auto& members = object.get_ref<OrderedJson::object_t&>();
    members.reserve(given.keys.size());
    std::map<std::string_view, OrderedJson*> places;
    for (size_t i = 0; i < given.keys.size(); ++i) {
      OrderedJson*& place = places[given.keys[i]];
      if (place == nullptr) place = &members.emplace_back(given.keys[i], nullptr).second;
      *place = std::move(given.values[i]);
    }
    return add(std::move(object));
  }

  // The library's message would quote the text around the place.
  bool parse_error(size_t position, const std::string&, const OrderedJson::exception&) override {
    fail(Fault::argument, "{} is not valid JSON in UTF-8, from byte {} on", source_, position);
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    OrderedJson::array_t values;
  };

  bool add(OrderedJson value) {
    open_.back().values.push_back(std::move(value));
    if (++values_ <= most_values) return true;
    fail(Fault::resource, "{} may have at most {} values", source_, most_values);
  }

  bool open() {
    if (std::ssize(open_) > most_nesting) {
      fail(Fault::resource, "{} may be nested at most {} deep", source_, most_nesting);
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    return closed;
  }

  std::string_view source_;
  std::vector<Container> open_;  // the first is for the whole document
  int64_t values_ = 0;
};

}  // namespace

OrderedJson parse_ordered(std::string_view text, std::string_view source) {
  expect_no_nul_in_json(Fault::argument, text, source);
  BoundedBuilder builder(source);
  OrderedJson::sax_parse(text, &builder);
  return builder.take_result();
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
