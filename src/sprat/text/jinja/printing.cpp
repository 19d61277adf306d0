#include "sprat/text/jinja/printing.h"

#include <cmath>

#include "sprat/base/strings.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

void write_quoted(TextBuilder& out, std::string_view text) {
  spend_steps(text.size());
  const bool prefers_double = text.find('\'') != text.npos && text.find('"') == text.npos;
  const std::string_view quote = prefers_double ? "\"" : "'";
  out << quote;
  while (!text.empty()) {
    const std::string_view character = take_character(text);
    const char32_t code = code_point(character);
    if (character == quote || code == '\\') {
      out << "\\" << character;
    } else if (code == '\n' || code == '\r' || code == '\t') {
      out << (code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    } else if (is_printable(code)) {
      out << character;
    } else {
      out << python_escape(code);
    }
  }
  out << quote;
}

void write_items(TextBuilder& out, std::span<const Value> items) {
  for (const Value& item : items) write_repr(out << (&item == items.data() ? "" : ", "), item);
}

void write_entries(TextBuilder& out, std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    write_repr(out << (&entry == entries.data() ? "" : ", "), entry.key);
    write_repr(out << ": ", entry.value);
  }
}

}  // namespace

void write_text(TextBuilder& out, Value value) {
  if (value.is(Kind::text)) {
    out << value.text();
  } else if (!value.is(Kind::undefined)) {
    write_repr(out, value);
  }
}

std::string_view text_of(Value value) {
  if (value.is(Kind::text)) return value.text();
  return value.is(Kind::undefined) ? "" : repr_of(value);
}

Value to_text(Value value) { return value.is(Kind::text) ? value : Value::text(text_of(value)); }

void write_repr(TextBuilder& out, Value value) {
  const Nesting nesting;
  switch (value.kind()) {
    case Kind::none: out << "None"; break;
    case Kind::undefined: out << "Undefined"; break;
    case Kind::boolean: out << (is_true(value) ? "True" : "False"); break;
    case Kind::integer: out << formatted("{}", value.integer()); break;
    case Kind::big_integer: out << value.text(); break;
    case Kind::real: out << real_repr(value.number()); break;
    case Kind::text:
      write_quoted(out << (value.is_markup() ? "Markup(" : ""), value.text());
      out << (value.is_markup() ? ")" : "");
      break;
    case Kind::list:
      write_items(out << "[", value.items());
      out << "]";
      break;
    case Kind::tuple:
      write_items(out << "(", value.items());
      out << (value.items().size() == 1 ? ",)" : ")");
      break;
    case Kind::dict:
      write_entries(out << "{", value.dict().entries());
      out << "}";
      break;
    case Kind::object: value.object().print(out); break;
  }
}

std::string_view repr_of(Value value) {
  TextBuilder out;
  write_repr(out, value);
  return out.text();
}

std::string real_repr(double number) {
  if (std::isnan(number)) return "nan";
  // fmt chooses the digits and the notation as Python does, but leaves out a final ".0".
  const std::string text = formatted("{}", number);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

Value escape(Value value) {
  if (value.is_markup()) return value;
  constexpr std::string_view special = "&<>\"'";
  constexpr std::string_view entities[] = {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"};
  const std::string_view text = text_of(value);
  spend_steps(text.size());
  TextBuilder out;
  for (const char& letter : text) {
    const size_t index = special.find(letter);
    out << (index == special.npos ? std::string_view(&letter, 1) : entities[index]);
  }
  return Value::text(out.text(), Flavor::markup);
}

}  // namespace sprat::jinja
