// Jinja's filters for HTML and URLs.
#include "sprat/base/error.h"
#include "sprat/text/jinja/builtin.h"
#include "sprat/text/jinja/objects.h"
#include "sprat/text/jinja/printing.h"
#include "sprat/text/jinja/unicode.h"

namespace sprat::jinja {
namespace {

Value escaped(const Call& call) { return escape(call.self); }

std::string_view without_spans(std::string_view text, std::string_view open,
                               std::string_view close) {
  TextBuilder out;
  for (size_t start = 0; (start = find_first(text, open)) != npos;) {
    const size_t length = find_first(text.substr(start), close);
    if (length == npos) break;
    out << text.substr(0, start);
    text.remove_prefix(start + length + close.size());
  }
  return (out << text).text();
}

// Removes an entity, or a bare ampersand, from the start of `text` and returns what it stands for.
std::string_view take_entity(std::string_view& text) {
  constexpr std::pair<std::string_view, std::string_view> entities[] = {
      {"&amp;", "&"},  {"&lt;", "<"},   {"&gt;", ">"},  {"&quot;", "\""},
      {"&#34;", "\""}, {"&apos;", "'"}, {"&#39;", "'"}, {"&nbsp;", "\u00A0"}};
  for (const auto& [entity, character] : entities) {
    if (!text.starts_with(entity)) continue;
    text.remove_prefix(entity.size());
    return character;
  }
  const std::string_view start = shortened(text, 34);
  if (const size_t end = start.find_first_of("; "); end != npos && start[end] == ';') {
    fail(Fault::unsupported, "the entity {} is not supported by striptags",
         start.substr(0, end + 1));
  }
  return take_character(text);
}

Value strip_tags(const Call& call) {
  const auto bare = without_spans(without_spans(text_of(call.self), "<!--", "-->"), "<", ">");
  const Value words = call_text_method(Value::text(bare), "split", {});
  TextBuilder out;
  for (auto rest = call_text_method(Value::text(" "), "join", {words}).text(); !rest.empty();) {
    out << (rest.starts_with('&') ? take_entity(rest) : take_character(rest));
  }
  return Value::text(out.text());
}

void write_url_part(TextBuilder& out, Value value, bool in_query) {
  for (const char& letter : text_of(value)) {
    spend_steps(2);
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < 0x80 && is_word_character(byte)) || letter == '.' || letter == '-' ||
        letter == '~' || (letter == '/' && !in_query)) {
      out << std::string_view(&letter, 1);
    } else {
      out << (letter == ' ' && in_query ? "+" : formatted("%{:02X}", byte));
    }
  }
}

Value url_encode(const Call& call) {
  TextBuilder out;
  if (call.self.is(Kind::text) || !is_iterable(call.self)) {
    write_url_part(out, call.self, false);
    return Value::text(out.text());
  }
  const Value pairs = call.self.is(Kind::dict)
                          ? Value(create<DictView>(call.self.dict(), DictView::Part::items))
                          : call.self;
  for (Iterator* source = iterate(pairs); const auto pair = source->next();) {
    const std::span<const Value> parts = items_of(*pair);
    if (parts.size() != 2) fail(Fault::argument, "urlencode needs pairs of names and values");
    write_url_part(out << (out.text().empty() ? "" : "&"), parts[0], true);
    write_url_part(out << "=", parts[1], true);
  }
  return Value::text(out.text());
}

Value xml_attributes(const Call& call) {
  TextBuilder out;
  std::string_view space = !call.given[0] || call.flag(0) ? " " : "";
  for (const auto& [key, value] : call.own_dict().entries()) {
    spend_steps(1);
    if (value.is(Kind::none) || value.is(Kind::undefined)) continue;
    if (!key.is(Kind::text) || key.text().find_first_of(" \t\n\v\f\r/>=") != npos) {
      fail(Fault::argument, "{} cannot name an XML attribute", shortened(repr_of(key)));
    }
    out << std::exchange(space, " ") << escape(key).text() << "=\"" << escape(value).text() << "\"";
  }
  return Value::text(out.text());
}

constexpr Builtin web_filter_table[] = {
    {"e", "", escaped},
    {"escape", "", escaped},
    {"forceescape", "", [](const Call& call) { return escape(Value::text(text_of(call.self))); }},
    {"safe", "", [](const Call& call) { return Value::text(text_of(call.self), Flavor::markup); }},
    {"striptags", "", strip_tags},
    {"urlencode", "", url_encode},
    {"urlize", "*", unsupported},
    {"xmlattr", "autospace?", xml_attributes},
};

}  // namespace

std::span<const Builtin> web_filters() { return web_filter_table; }

}  // namespace sprat::jinja
