#include <limits>
#include <nlohmann/json.hpp>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/json_text.h"
#include "sprat/base/utf8.h"
#include "sprat/text/jinja/json.h"

namespace sprat::jinja {
namespace {

constexpr size_t max_depth = 512;

// Builds a Value from the events of nlohmann's parser, which does not recurse.
class Reader {
 public:
  explicit Reader(std::string_view source) : source_(source) {}
  Value result() const { return open_.front().items.items().front(); }

  bool null() { return add(Value()); }
  bool boolean(bool truth) { return add(Value::boolean(truth)); }
  bool number_integer(int64_t number) { return add(Value::integer(number)); }
  bool number_unsigned(uint64_t number) {
    const bool fits = number <= std::numeric_limits<int64_t>::max();
    return add(fits ? Value::integer(static_cast<int64_t>(number))
                    : Value::big_integer(keep(formatted("{}", number))));
  }
  bool number_float(double number, const std::string& spelling) {
    const bool whole = spelling.find_first_not_of("-0123456789") == spelling.npos;
    return add(whole ? Value::big_integer(keep(spelling)) : Value::real(number));
  }
  bool string(const std::string& text) { return add(Value::text(keep(text))); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(size_t /*size*/) { return open(create<Dict>()); }
  bool key(const std::string& text) {
    open_.back().key = keep(text);
    return true;
  }
  bool end_object() { return close(Value(open_.back().dict)); }
  bool start_array(size_t /*size*/) { return open(nullptr); }
  bool end_array() { return close(Value::list(open_.back().items.items())); }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const std::exception& error) {
    fail_for_json(Fault::argument, source_, error);
  }

 private:
  struct Container {
    Dict* dict = nullptr;
    std::string_view key;
    ListBuilder items;
  };

  bool add(Value value) {
    Container& container = open_.back();
    if (container.dict == nullptr) {
      container.items.push(value);
    } else {
      container.dict->set(container.key, value);
    }
    return true;
  }

  bool open(Dict* dict) {
    if (open_.size() > max_depth) {
      fail(Fault::argument, "{} nests more than {} levels deep", source_, max_depth);
    }
    open_.push_back({dict});
    return true;
  }

  bool close(Value container) {
    open_.pop_back();
    return add(container);
  }

  std::string_view source_;
  std::vector<Container> open_{1};
};

}  // namespace

Value read_json(std::string_view text, std::string_view source) {
  text = utf8_text(text, source);
  expect_no_nul_in_json(Fault::argument, text, source);
  Reader reader(source);
  nlohmann::json::sax_parse(text.begin(), text.end(), &reader);
  return reader.result();
}

}  // namespace sprat::jinja
