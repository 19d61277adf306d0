#include "sprat/text/tokenizer/character_map.h"

#include <utf8proc.h>

#include <cstring>

#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization::normalizers {
namespace {

// Stored as the size of a double-array trie, the trie, and the replacements, each ending in NUL.
class CharacterMap {
 public:
  struct Rule {
    size_t length;
    std::string_view replacement;
  };
  enum class Prefer { shortest, longest };

  CharacterMap(std::string_view bytes, const std::string& source) {
    uint32_t size = 0;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > bytes.size() - sizeof size ||
        find_invalid_utf8(bytes.substr(sizeof size + size)) != bytes.npos) {
      fail(Fault::file, "{} has a damaged character map; download it again", source);
    }
    nodes_.resize(size / sizeof size);
    std::memcpy(nodes_.data(), &bytes[sizeof size], size);
    replacements_ = bytes.substr(sizeof size + size);
  }

  // A rule for whole characters at the start of `text`.
  std::optional<Rule> find(std::string_view text, Prefer prefer) const {
    std::optional<Rule> rule;
    size_t at = offset(nodes_.front());
    for (size_t length = 1; length <= std::min(text.size(), max_rule_length); ++length) {
      const auto byte = static_cast<unsigned char>(text[length - 1]);
      at ^= byte;
      if (byte == 0 || at >= nodes_.size() || label(nodes_[at]) != byte) break;
      const bool ends_rule = (nodes_[at] & 0x100) != 0;
      at ^= offset(nodes_[at]);
      if (!ends_rule || at >= nodes_.size()) continue;
      const size_t start = nodes_[at] & 0x7FFFFFFF;
      if (start >= replacements_.size() || is_continuation(replacements_[start])) break;
      if (length < text.size() && is_continuation(text[length])) continue;
      rule = {length, &replacements_[start]};
      if (prefer == Prefer::shortest) break;
    }
    return rule;
  }

 private:
  static constexpr size_t max_rule_length = 256;  // a damaged trie may have a cycle

  static uint32_t label(uint32_t node) { return node & 0x800000FF; }
  static size_t offset(uint32_t node) { return size_t{node >> 10} << ((node & 0x200) >> 6); }

  std::vector<uint32_t> nodes_;
  std::string replacements_;
};

std::string_view first_grapheme(std::string_view text) {
  utf8proc_int32_t state = 0;
  std::string_view previous = first_character(text);
  size_t length = previous.size();
  while (length < text.size()) {
    const std::string_view next = first_character(text.substr(length));
    if (utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(code_of(previous)),
                                         static_cast<utf8proc_int32_t>(code_of(next)), &state)) {
      break;
    }
    length += next.size();
    previous = next;
  }
  return text.substr(0, length);
}

}  // namespace

Normalizer map_longest(std::string_view map, std::vector<std::string> kept,
                       const std::string& source) {
  return [rules = CharacterMap(map, source), kept = std::move(kept)](Text& text) {
    std::string mapped;
    for (std::string_view rest = text.text; !rest.empty();) {
      std::string_view same;
      for (const std::string& candidate : kept) {
        if (candidate.size() > same.size() && rest.starts_with(candidate)) same = candidate;
      }
      auto rule = same.empty() ? rules.find(rest, CharacterMap::Prefer::longest) : std::nullopt;
      if (same.empty()) same = first_character(rest);
      mapped += rule ? rule->replacement : same;
      rest.remove_prefix(rule ? rule->length : same.size());
    }
    text.text = std::move(mapped);
  };
}

Normalizer map_graphemes(std::string_view map, const std::string& source) {
  return [rules = CharacterMap(map, source)](Text& text) {
    constexpr size_t longest_whole = 5;
    constexpr auto shortest = CharacterMap::Prefer::shortest;
    std::string mapped;
    for (std::string_view rest = text.text; !rest.empty();) {
      std::string_view grapheme = first_grapheme(rest);
      rest.remove_prefix(grapheme.size());
      if (const auto rule = rules.find(grapheme, shortest);
          rule && grapheme.size() <= longest_whole) {
        mapped += rule->replacement;
        continue;
      }
      while (!grapheme.empty()) {
        const std::string_view character = first_character(grapheme);
        grapheme.remove_prefix(character.size());
        const auto rule = rules.find(character, shortest);
        mapped += rule ? rule->replacement : character;
      }
    }
    text.text = std::move(mapped);
  };
}

}  // namespace sprat::tokenization::normalizers
