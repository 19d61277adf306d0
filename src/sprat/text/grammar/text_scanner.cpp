#include "sprat/text/grammar/text_scanner.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace sprat::grammars {
namespace {

// The start of a character stands for the range of characters that it could become, and is allowed
// if any of those is.
class TextScanner final : public Scanner {
 public:
  TextScanner(TextPaths paths, Spelling spelling)
      : paths_(std::move(paths)), quoted_(spelling == Spelling::json) {}

  State step(State state, uint8_t byte) const override {
    const Place place = unpack(state);
    switch (place.phase) {
      case opening: return byte == '"' ? pack(place, between) : stuck;
      case between: return start_character(place, byte);
      case in_utf8:
      case in_decided_utf8:
        return (byte & 0xC0) == 0x80 ? continue_utf8(place, byte & 0x3F) : stuck;
      case after_backslash: return read_escape(place, byte);
      case in_unit:
      case in_decided_unit:
      case in_low_unit: return read_digit(place, byte);
      case before_low_unit:
        if (static_cast<char>(byte) != (place.missing == 2 ? '\\' : 'u')) return stuck;
        return place.missing == 2 ? pack(place, before_low_unit, 1, place.code)
                                  : pack(place, in_low_unit, 4, place.code);
      default: return stuck;
    }
  }

  bool accepts(State state) const override {
    const Place place = unpack(state);
    return quoted_ ? place.phase == closed : place.phase == between && may_end(place);
  }

  ByteRange next_bytes(State state) const override {
    switch (unpack(state).phase) {
      case opening: return {'"', '"' + 1};
      case closed: return {};
      case between: return {0, 256};
      case in_utf8:
      case in_decided_utf8: return {0x80, 0xC0};
      default: return {'"', 'u' + 1};
    }
  }

  int64_t plain_room(State state) const override {
    const Place place = unpack(state);
    return place.phase == between ? paths_.plain_room(place.state, place.count) : 0;
  }

 private:
  // A character is decided when all that it could become lead to one state. Its bits are then
  // forgotten, or every start of a character would be a state of its own.
  enum Phase : uint8_t {
    opening,
    between,
    in_utf8,
    in_decided_utf8,
    after_backslash,
    in_unit,  // the digits of \uXXXX
    in_decided_unit,
    before_low_unit,
    in_low_unit,
    closed,
  };
  struct Place {
    State state : 15, count : 21, phase : 4;
    /// The bytes that the phase still needs, and the character with zeros for their bits.
    State missing : 3, code : 21;
  };
  static_assert(Automaton::most_states < 1 << 15 && TextPaths::longest < 1 << 21);

  Place unpack(State state) const {
    auto place = std::bit_cast<Place>(state);
    if (!quoted_ && place.phase == opening) place.phase = between;
    return place;
  }

  static State pack(Place place, Phase phase, int missing = 0, char32_t code = 0) {
    place.phase = phase;
    place.missing = missing;
    place.code = code;
    return std::bit_cast<State>(place);
  }

  bool may_end(Place place) const {
    return paths_.state(place.state).accepts && paths_.length().has(place.count);
  }

  bool allows_any(Place place, char32_t first, char32_t last) const {
    if (first > last) return false;
    for (const Automaton::Edge& edge : paths_.state(place.state).edges_from(first)) {
      if (edge.first > last) break;
      if (paths_.is_viable(edge.target, place.count + 1)) return true;
    }
    return false;
  }

  // Printable ASCII is never written as \uXXXX. A model whose favourite token is masked would
  // otherwise slip into spelling a date that way.
  bool allows_any_unit(Place place, char32_t first, char32_t last) const {
    return allows_any(place, first, std::min<char32_t>(last, 0x1F)) ||
           allows_any(place, std::max<char32_t>(first, 0x7F), last);
  }

  // Moves past a character if one edge takes all from `first` to `last`.
  State decide(Place place, char32_t first, char32_t last, Phase phase, int missing) const {
    const auto edges = paths_.state(place.state).edges_from(first);
    if (edges.empty() || edges[0].first > first || edges[0].last < last) return stuck;
    if (!paths_.is_viable(edges[0].target, place.count + 1)) return stuck;
    place.state = edges[0].target;
    place.count = paths_.length().next(place.count);
    return pack(place, missing == 0 ? between : phase, missing);
  }

  State take(Place place, char32_t code) const { return decide(place, code, code, between, 0); }

  State start_character(Place place, uint8_t byte) const {
    if (quoted_ && byte == '"') return may_end(place) ? pack({}, closed) : stuck;
    if (quoted_ && byte == '\\') {
      const auto may_follow = [&](char next) { return read_escape(place, next) != stuck; };
      return std::ranges::any_of(std::string_view(R"(u"\/)"), may_follow)
                 ? pack(place, after_backslash)
                 : stuck;
    }
    if (byte < 0x80) return quoted_ && byte < ' ' ? stuck : take(place, byte);
    if (byte < 0xC2 || byte > 0xF4) return stuck;
    const int missing = std::countl_one(byte) - 1;
    return narrow_utf8(place, (byte & 0x3F >> missing) << 6 * missing, missing);
  }

  State continue_utf8(Place place, char32_t bits) const {
    const int missing = place.missing - 1;
    if (place.phase == in_decided_utf8) {
      return pack(place, missing == 0 ? between : in_decided_utf8, missing);
    }
    const char32_t code = place.code | bits << 6 * missing;
    if (place.code == 0 && code < shortest_form(place.missing)) return stuck;
    return narrow_utf8(place, code, missing);
  }

  // Only the leads E0 and F0 give a code of zero, and they can start an overlong form.
  static char32_t shortest_form(int missing) { return missing == 2 ? 0x800 : 0x10000; }

  State narrow_utf8(Place place, char32_t code, int missing) const {
    const char32_t last = code + (1 << 6 * missing) - 1;
    const char32_t first = code == 0 ? shortest_form(missing) : code;
    const State decided = code == 0 ? stuck : decide(place, first, last, in_decided_utf8, missing);
    if (decided != stuck) return decided;
    return allows_any(place, first, last) ? pack(place, in_utf8, missing, code) : stuck;
  }

  State read_escape(Place place, uint8_t byte) const {
    if (byte == 'u') return allows_any_unit(place, 0, last_code) ? pack(place, in_unit, 4) : stuck;
    const size_t at = std::string_view(R"("\/bfnrt)").find(static_cast<char>(byte));
    return at == std::string_view::npos ? stuck : take(place, "\"\\/\b\f\n\r\t"[at]);
  }

  State read_digit(Place place, uint8_t byte) const {
    const char letter = static_cast<char>(byte);
    uint32_t digit = 0;
    if (std::from_chars(&letter, &letter + 1, digit, 16).ec != std::errc()) return stuck;
    const int missing = place.missing - 1;
    if (place.phase == in_decided_unit) {
      return pack(place, missing == 0 ? between : in_decided_unit, missing);
    }
    return place.phase == in_unit ? narrow_unit(place, place.code | digit << 4 * missing, missing)
                                  : narrow_low_unit(place, digit, missing);
  }

  State narrow_unit(Place place, char32_t first, int missing) const {
    const char32_t last = first + (1 << 4 * missing) - 1;
    const bool has_printable = first < 0x7F && last > 0x1F;
    const State decided =
        has_printable ? stuck : decide(place, first, last, in_decided_unit, missing);
    if (decided != stuck) return decided;
    if (allows_any_unit(place, first, last)) return pack(place, in_unit, missing, first);

    // A high surrogate stands for 1,024 characters beyond the first plane.
    if (last < 0xD800 || first > 0xDBFF) return stuck;
    const auto base = [](char32_t unit) -> char32_t { return 0x10000 + ((unit - 0xD800) << 10); };
    const char32_t lowest = base(std::max<char32_t>(first, 0xD800));
    if (!allows_any(place, lowest, base(std::min<char32_t>(last, 0xDBFF)) + 0x3FF)) return stuck;
    return missing == 0 ? pack(place, before_low_unit, 2, lowest)
                        : pack(place, in_unit, missing, first);
  }

  // A low surrogate is D, then one of C to F, then any two digits.
  State narrow_low_unit(Place place, uint32_t digit, int missing) const {
    if (missing == 3) return digit == 0xD ? pack(place, in_low_unit, 3, place.code) : stuck;
    if (missing == 2 && digit < 0xC) return stuck;
    const char32_t first = place.code | (missing == 2 ? digit - 0xC : digit) << 4 * missing;
    const char32_t last = first + (1 << 4 * missing) - 1;
    const State decided = decide(place, first, last, in_decided_unit, missing);
    if (decided != stuck) return decided;
    return allows_any(place, first, last) ? pack(place, in_low_unit, missing, first) : stuck;
  }

  TextPaths paths_;
  bool quoted_;
};

}  // namespace

std::unique_ptr<Scanner> text_scanner(TextSet set, Spelling spelling, Budget& budget) {
  if (set.length.most < set.length.least) return nullptr;
  TextPaths paths(std::move(set), budget);
  if (!paths.is_viable(0, 0)) return nullptr;
  return std::make_unique<TextScanner>(std::move(paths), spelling);
}

}  // namespace sprat::grammars
