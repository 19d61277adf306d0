#include <cmath>

#include "sprat/base/strings.h"
#include "sprat/text/jinja/json.h"
#include "sprat/text/jinja/operators.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

class Writer {
 public:
  explicit Writer(const JsonStyle& style) : style_(style) {}
  std::string_view text() const { return out_.text(); }

  void write(Value value) {
    const Nesting nesting;
    if (value.is(Kind::text)) {
      write_string(value.text());
    } else if (value.is(Kind::dict)) {
      write_object(value.dict());
    } else if (value.is_list_or_tuple()) {
      write_array(value.items());
    } else {
      out_ << scalar(value);
    }
  }

 private:
  static std::string_view scalar(Value value) {
    if (value.is(Kind::none)) return "null";
    if (value.is(Kind::boolean)) return is_true(value) ? "true" : "false";
    if (value.is(Kind::big_integer)) return value.text();
    if (!value.is_number()) reject(value, "what tojson writes", "a value that JSON has");
    if (std::isnan(value.number())) return "NaN";
    if (std::isinf(value.number())) return value.number() < 0 ? "-Infinity" : "Infinity";
    return repr_of(value);
  }

  void write_string(std::string_view text) {
    constexpr std::string_view special = "\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    spend_steps(text.size());
    out_ << "\"";
    while (!text.empty()) {
      const std::string_view character = take_character(text);
      const uint32_t code = code_point(character);
      if (const size_t index = special.find(character[0]); index != special.npos) {
        out_ << "\\" << letters.substr(index, 1);
      } else if (code >= ' ' && (code <= '~' || !style_.ensure_ascii)) {
        out_ << character;
      } else if (code < 0x10000) {
        out_ << formatted("\\u{:04x}", code);
      } else {
        out_ << formatted("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
      }
    }
    out_ << "\"";
  }

  void write_array(std::span<const Value> items) {
    open("[");
    for (const Value& item : items) {
      start_item(&item == items.data());
      write(item);
    }
    close("]", items.empty());
  }

  void write_object(const Dict& dict) {
    std::span<const Entry> entries = dict.entries();
    if (style_.sort_keys) entries = sorted_by_key(entries);
    open("{");
    for (const Entry& entry : entries) {
      start_item(&entry == entries.data());
      write_string(entry.key.is(Kind::text) ? entry.key.text() : scalar(entry.key));
      out_ << style_.key_separator;
      write(entry.value);
    }
    close("}", entries.empty());
  }

  void open(std::string_view bracket) {
    out_ << bracket;
    ++depth_;
  }

  void close(std::string_view bracket, bool empty) {
    --depth_;
    if (!empty) break_line();
    out_ << bracket;
  }

  void start_item(bool is_first) {
    if (!is_first) out_ << style_.item_separator;
    break_line();
  }

  void break_line() {
    if (style_.indent) (out_ << "\n").repeat(*style_.indent, depth_);
  }

  const JsonStyle& style_;
  TextBuilder out_;
  int depth_ = 0;
};

}  // namespace

std::string_view to_json(Value value, const JsonStyle& style) {
  Writer writer(style);
  writer.write(value);
  return writer.text();
}

}  // namespace sprat::jinja
