#include "sprat/text/grammar/regex_parser.h"

#include <cctype>
#include <charconv>

#include "sprat/text/grammar/automaton.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::grammars {
namespace {

// Where dialects differ, a class is narrowed, so that what is written fits them all. Under a
// negation that means widening it, which is what `negated` tracks.
class RegexParser {
 public:
  RegexParser(std::string_view pattern, Budget& budget)
      : size_(pattern.size()), rest_(pattern), budget_(budget) {}

  Regex parse() {
    Regex regex = read_choice(0, false);
    if (!rest_.empty()) reject("a ) with no (");
    return regex;
  }

 private:
  using Kind = Regex::Kind;
  static constexpr int deepest = 64;

  [[noreturn]] void reject(std::string_view what) const {
    fail(Fault::argument, "{} is not a regular expression: it has {} at offset {}",
         budget_.subject(), what, size_ - rest_.size());
  }
  [[noreturn]] void refuse(std::string_view what) const {
    fail(Fault::unsupported, "{} has {}, which cannot be enforced; write it without",
         budget_.subject(), what);
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  char32_t read_code() {
    if (rest_.empty()) reject("an unfinished escape or class");
    const std::string_view character = tokenization::first_character(rest_);
    skip(character);
    return tokenization::code_of(character);
  }

  std::string_view read_until(char closer) {
    const size_t end = rest_.find(closer);
    if (end == std::string_view::npos) reject(formatted("no closing {}", closer));
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Regex read_choice(int depth, bool negated) {
    if (depth > deepest) refuse(formatted("groups nested more than {} deep", deepest));
    Regex choice = {Kind::choice};
    do {
      budget_.spend(64);
      Regex sequence = {Kind::sequence};
      while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') {
        budget_.spend(64);
        sequence.parts.push_back(read_repeat(read_atom(depth, negated)));
      }
      choice.parts.push_back(std::move(sequence));
    } while (skip("|"));
    return choice;
  }

  Regex read_repeat(Regex atom) {
    const std::optional<Counts> counts = read_counts();
    if (!counts) return atom;
    if (skip("+")) refuse("a possessive quantifier");
    skip("?");  // laziness changes where a match ends, but not whether there is one
    Regex repeat = {.kind = Kind::repeat, .counts = *counts};
    repeat.parts.push_back(std::move(atom));
    return repeat;
  }

  std::optional<Counts> read_counts() {
    if (skip("*")) return Counts{};
    if (skip("+")) return Counts{1};
    if (skip("?")) return Counts{0, 1};
    const std::string_view start = rest_;
    if (!skip("{")) return std::nullopt;
    const std::optional<int64_t> least = read_count();
    const bool is_range = skip(",");
    const std::optional<int64_t> most = is_range ? read_count() : least;
    if (!(least || most) || !skip("}")) {
      rest_ = start;  // a brace that starts no count stands for itself
      return std::nullopt;
    }
    if (!least) refuse("a count with no lower bound, on which dialects differ");
    if (most && *most < *least) reject("counts out of order");
    return Counts{*least, most.value_or(Counts::unbounded)};
  }

  std::optional<int64_t> read_count() {
    uint32_t count = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    if (error == std::errc::result_out_of_range) budget_.give_up();
    if (error != std::errc()) return std::nullopt;
    rest_.remove_prefix(end - rest_.data());
    return count;
  }

  Regex read_atom(int depth, bool negated) {
    if (read_counts()) reject("nothing to repeat");
    if (skip("^") || skip("\\A")) return {Kind::start};
    if (skip("$") || skip("\\Z") || skip("\\z")) return {Kind::end};
    if (skip("(")) return read_group(depth + 1, negated);
    if (rest_.starts_with("\\b") || rest_.starts_with("\\B")) refuse("a word boundary");
    if (skip("[")) return {.kind = Kind::character, .codes = read_class(negated)};
    if (skip(".")) {
      CodeSet line_ends = {{'\n', '\n'}};
      if (!negated) line_ends.insert(line_ends.end(), {{'\r', '\r'}, {0x2028, 0x2029}});
      return {.kind = Kind::character, .codes = inverted(line_ends)};
    }
    return {.kind = Kind::character, .codes = read_member(negated)};
  }

  Regex read_group(int depth, bool negated) {
    Regex group = {Kind::sequence};
    if (skip("?=")) {
      group.kind = Kind::ahead;
    } else if (skip("?!")) {
      group.kind = Kind::not_ahead;
    } else if (skip("?<=") || skip("?<!")) {
      refuse("a lookbehind");
    } else if (skip("?<") || skip("?P<")) {
      read_until('>');
    } else if (!skip("?:") && skip("?")) {
      refuse("flags or a special group");
    }
    group.parts.push_back(read_choice(depth, negated != (group.kind == Kind::not_ahead)));
    if (!skip(")")) reject("a ( with no )");
    return group;
  }

  CodeSet read_class(bool negated) {
    const bool inverts = skip("^");
    if (rest_.starts_with(']')) refuse("a class that starts with ], on which dialects differ");
    const auto is_single = [](const CodeSet& set) {
      return set.size() == 1 && set[0].first == set[0].second;
    };
    CodeSet set;
    while (!skip("]")) {
      if (rest_.starts_with("[:")) refuse("a POSIX class");
      CodeSet member = read_member(negated != inverts);
      if (is_single(member) && !rest_.starts_with("-]") && skip("-")) {
        const CodeSet end = read_member(negated != inverts);
        if (!is_single(end) || end[0].first < member[0].first) reject("a range out of order");
        member[0].second = end[0].first;
      }
      set.insert(set.end(), member.begin(), member.end());
    }
    return inverts ? inverted(tidied(set)) : tidied(set);
  }

  CodeSet read_member(bool negated) {
    char32_t code = read_code();
    if (code == '\\') {
      code = read_code();
      if (std::u32string_view(U"dwspDWSP").find(code) != std::u32string_view::npos) {
        return read_named_class(static_cast<char>(code), negated);
      }
      code = read_escaped(code);
    }
    return {{code, code}};
  }

  CodeSet read_named_class(char letter, bool negated) {
    const bool inverts = std::isupper(letter) != 0;
    letter = static_cast<char>(std::tolower(letter));
    std::optional<CodeSet> set;
    if (letter != 'p') set = class_set(letter, negated != inverts);
    if (letter == 'p' && skip("{")) set = category_set(read_until('}'));
    if (!set) refuse("a Unicode property other than a general category such as \\p{Lu}");
    budget_.spend(32 * set->size());
    return inverts ? inverted(*set) : *set;
  }

  char32_t read_escaped(char32_t letter) {
    if (letter == 'x') return read_hexadecimal(2);
    if (letter == 'u') return read_unicode();
    if (letter >= 0x80 || std::isalnum(static_cast<int>(letter)) == 0) return letter;
    const size_t at = std::u32string_view(U"btnvfr").find(letter);
    if (at != std::u32string_view::npos) return '\b' + at;
    if (letter == '0' && (rest_.empty() || rest_[0] < '0' || rest_[0] > '9')) return 0;
    if (letter == 'k' || letter <= '9') refuse("a backreference");
    refuse(formatted("the escape \\{}", static_cast<char>(letter)));
  }

  char32_t read_unicode() {
    const char32_t code = read_hexadecimal(4);
    if (code < 0xD800 || code > 0xDBFF || !skip("\\u")) return code;
    const char32_t low = read_hexadecimal(4);
    if (low < 0xDC00 || low > 0xDFFF) refuse("half of a surrogate pair");
    return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
  }

  char32_t read_hexadecimal(size_t length) {
    const bool braced = skip("{");
    const std::string_view digits = braced ? read_until('}') : rest_.substr(0, length);
    uint32_t code = UINT32_MAX;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
    if (code > last_code || end != digits.data() + (braced ? digits.size() : length)) {
      reject("a bad hexadecimal escape");
    }
    if (!braced) skip(digits);
    return code;
  }

  size_t size_;
  std::string_view rest_;
  Budget& budget_;
};

}  // namespace

Regex parse_regex(std::string_view pattern, Budget& budget) {
  return RegexParser(pattern, budget).parse();
}

}  // namespace sprat::grammars
