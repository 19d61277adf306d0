#include "sprat/text/tokenizer/regex_dialect.h"

#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

constexpr size_t max_source_size = 1 << 16;
constexpr int max_class_depth = 16;

// PCRE2's own \s also takes U+180E, and its \w leaves out marks.
constexpr std::string_view spaces =
    R"(\t-\r\x20\x85\xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000})";
constexpr std::string_view word_characters = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
// Outside brackets, Oniguruma also counts Latin-1's superscripts and fractions as part of a word.
constexpr std::string_view latin_numbers = R"(\xB2\xB3\xB9\xBC-\xBE)";

// Names, for [[:name:]] and \p{Name}, that PCRE2 lacks or gives another meaning.
constexpr std::pair<std::string_view, std::string_view> named_sets[] = {
    {"alnum", R"(\p{Alphabetic}\p{Nd})"},
    {"alpha", R"(\p{Alphabetic})"},
    {"ascii", R"(\x00-\x7F)"},
    {"blank", R"(\t\p{Zs})"},
    {"cntrl", R"(\p{Cc})"},
    {"digit", R"(\p{Nd})"},
    {"letter", R"(\p{L})"},
    {"lower", R"(\p{Lowercase})"},
    {"mark", R"(\p{M})"},
    {"number", R"(\p{N})"},
    {"punctuation", R"(\p{P})"},
    {"space", spaces},
    {"symbol", R"(\p{S})"},
    {"upper", R"(\p{Uppercase})"},
    {"word", word_characters},
    {"xdigit", "0-9A-Fa-f"}};

// A set of characters. PCRE2 has neither nested classes nor intersections, so a set that cannot
// be written between brackets is an expression that matches one character.
struct Set {
  std::string members;
  std::vector<std::string> expressions;

  void add(const Set& other) {
    members += other.members;
    expressions.insert(expressions.end(), other.expressions.begin(), other.expressions.end());
  }
  std::string expression() const {
    std::string listed = members.empty() ? "(?!)" : "[" + members + "]";
    if (expressions.empty()) return listed;
    return formatted("(?:(?>{}|{}))", listed, join(expressions, "|"));
  }
  Set complement() const {
    if (expressions.empty() && !members.empty()) return {"", {"[^" + members + "]"}};
    return {"", {formatted("(?:(?!{})(?s:.))", expression())}};
  }
  // The same, as simply as it can be put, since PCRE2 is fastest on a bare class.
  std::string atom() const {
    return members.empty() && expressions.size() == 1 ? expressions.front() : expression();
  }
};

class Translator {
 public:
  Translator(std::string_view source, bool (*is_script)(std::string_view))
      : source_(source), rest_(source), is_script_(is_script) {}

  std::string translate() {
    if (source_.size() > max_source_size) refuse("it is too long");
    std::vector<size_t> open_groups;
    size_t last_atom = 0;
    while (!rest_.empty()) {
      const size_t start = result_.size();
      if (std::string_view("*+?").find(rest_.front()) != rest_.npos) {
        result_ += take(1);
      } else if (const std::string bounds = repetition(); !bounds.empty()) {
        result_ += bounds;
        // "x{1,3}+" and "x{2}?" repeat the repetition; they are not possessive or lazy.
        if (rest_.starts_with('+') || (rest_.starts_with('?') && bounds.find(',') == bounds.npos)) {
          result_.insert(last_atom, "(?:").append(")");
        }
      } else if (skip("(")) {
        open_groups.push_back(start);
        result_ += "(" + group_options();
      } else if (!open_groups.empty() && skip(")")) {
        result_ += ")";
        last_atom = open_groups.back();
        open_groups.pop_back();
      } else {
        result_ += atom();
        last_atom = start;
      }
    }
    return result_;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail(Fault::unsupported, "the tokenizer's pattern {} cannot be used: {}",
         json_quote(source_.substr(0, 80)), reason);
  }

  bool skip(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::string take(size_t count) {
    if (count > rest_.size()) refuse("it ends too early");
    std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(count);
    return taken;
  }

  std::string take_until(std::string_view closer) {
    std::string taken = take(rest_.find(closer));
    skip(closer);
    return taken;
  }

  // Reads "{2}", "{1,3}", "{2,}" or "{,3}". Empty if none comes next.
  std::string repetition() {
    if (!rest_.starts_with('{') || rest_.starts_with("{}") || rest_.starts_with("{,}")) return "";
    const size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (end == rest_.npos || rest_[end] != '}') return "";
    std::string bounds = take(end + 1);
    return bounds[1] == ',' ? bounds.insert(1, "0") : bounds;
  }

  // Oniguruma's option m is what PCRE2 calls s: a dot also matches a newline.
  std::string group_options() {
    if (!skip("?")) return "";
    std::string options = take(rest_.find_first_not_of("imx-"));
    std::replace(options.begin(), options.end(), 'm', 's');
    return "?" + options;
  }

  std::string atom() {
    if (skip("[")) return bracketed(0).atom();
    const Set word{std::string(word_characters).append(latin_numbers)};
    if (skip("\\w")) return word.atom();
    if (skip("\\W")) return word.complement().atom();
    if (skip("\\b")) return formatted("(?:(?<={0})(?!{0})|(?<!{0})(?={0}))", word.atom());
    if (skip("\\B")) return formatted("(?:(?<={0})(?={0})|(?<!{0})(?!{0}))", word.atom());
    if (const std::optional<Set> set = escaped_set()) return set->atom();
    return character();
  }

  std::string character() {
    if (skip("\\u")) return "\\x{" + take(4) + "}";
    if (skip("\\x{")) return "\\x{" + take_until("}") + "}";
    if (skip("\\v")) return "\\x0B";
    if (skip("\\x")) {
      const size_t digits = std::min(rest_.find_first_not_of("0123456789ABCDEFabcdef"), size_t{2});
      return "\\x{" + take(digits) + "}";
    }
    const std::string escape = skip("\\") ? "\\" : "";
    return escape + take(rest_.empty() ? 1 : first_character(rest_).size());
  }

  static std::optional<Set> named_set(std::string_view name) {
    for (const auto& [known, members] : named_sets) {
      if (lower_case(name) == known) return Set{std::string(members)};
    }
    return std::nullopt;
  }

  std::optional<Set> escaped_set() {
    constexpr std::string_view shorthands[][3] = {{"\\s", "\\S", "space"},
                                                  {"\\w", "\\W", "word"},
                                                  {"\\d", "\\D", "digit"},
                                                  {"\\h", "\\H", "xdigit"}};
    for (const auto& [plain, negated, name] : shorthands) {
      if (skip(plain)) return named_set(name);
      if (skip(negated)) return named_set(name)->complement();
    }
    bool negated = skip("\\P{");
    if (!negated && !skip("\\p{")) return std::nullopt;
    if (skip("^")) negated = !negated;
    const std::string name = take_until("}");
    // PCRE2 widens a bare script to the characters that it shares with others.
    const Set set =
        named_set(name).value_or(Set{(is_script_(name) ? "\\p{sc:" : "\\p{") + name + "}"});
    return negated ? set.complement() : set;
  }

  Set posix_set() {
    const bool negated = skip("^");
    const std::string name = take_until(":]");
    const std::optional<Set> set = name == "punct" ? Set{R"(\p{P}\p{S})"} : named_set(name);
    if (!set) refuse(formatted("the class {} is not supported", json_quote(name)));
    return negated ? set->complement() : *set;
  }

  // One character of a class, safe to put anywhere between brackets.
  std::string member() {
    const std::string text = character();
    return (text.size() == 1 && std::string_view("^-]:.=").find(text) != text.npos ? "\\" : "") +
           text;
  }

  // Reads a class, from just after its opening bracket.
  Set bracketed(int depth) {
    if (depth > max_class_depth) refuse("its classes nest too deeply");
    const bool negated = skip("^");
    std::string conditions;
    Set set;
    if (rest_.starts_with(']')) set.members = member();
    while (!skip("]")) {
      if (skip("&&")) {
        conditions += "(?=" + set.atom() + ")";
        set = {};
      } else if (skip("[:")) {
        set.add(posix_set());
      } else if (skip("[")) {
        set.add(bracketed(depth + 1));
      } else if (const std::optional<Set> escaped = escaped_set()) {
        set.add(*escaped);
      } else {
        set.members += member();
        if (!rest_.starts_with("-]") && skip("-")) set.members += "-" + member();
      }
    }
    if (!conditions.empty()) set = {"", {"(?:" + conditions + set.atom() + ")"}};
    return negated ? set.complement() : set;
  }

  std::string_view source_;
  std::string_view rest_;
  bool (*is_script_)(std::string_view);
  std::string result_;
};

}  // namespace

std::string to_pcre2(std::string_view source, bool (*is_script)(std::string_view)) {
  return Translator(source, is_script).translate();
}

}  // namespace sprat::tokenization
