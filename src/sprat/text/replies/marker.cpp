#include "sprat/text/replies/marker.h"

#include <algorithm>

namespace sprat::replies {
namespace {

constexpr size_t longest_run = 256;

bool is_blank(char letter) { return blanks.find(letter) != std::string_view::npos; }

bool is_of_name(char letter) {
  constexpr std::string_view punctuation = "<>()[]{}\"'`,=|\\";
  return static_cast<unsigned char>(letter) > ' ' &&
         punctuation.find(letter) == std::string_view::npos;
}

// How much of `text` the wildcard or blank at the start of `spelling` takes.
size_t run_length(std::string_view spelling, std::string_view text) {
  const auto belongs = [&](char letter) {
    if (is_blank(spelling[0])) return is_blank(letter);
    if (spelling[0] == '$' || spelling[0] == '#') return is_of_name(letter);
    return letter != '\n' && letter != spelling.at(1);
  };
  text = text.substr(0, longest_run);
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

Match match_spelling(std::string_view spelling, std::string_view text, bool ended) {
  Match result = {.progress = Progress::done};
  for (; !spelling.empty(); spelling.remove_prefix(1)) {
    const char wanted = spelling[0];
    const std::string_view rest = text.substr(result.length);
    const bool is_word = wanted == '$' || wanted == '@' || wanted == '#';
    if (!is_word && wanted != '*' && !is_blank(wanted)) {
      if (rest.empty() && !ended) return {Progress::more};
      if (!rest.starts_with(wanted)) return {};
      ++result.length;
      continue;
    }
    const size_t length = run_length(spelling, rest);
    if (length == rest.size() && !ended) return {Progress::more};
    if (length == 0 && is_word) return {};
    if (is_word && wanted != '#') result.capture = rest.substr(0, length);
    result.length += length;
  }
  return result;
}

}  // namespace

bool starts_blank(std::string_view text) { return !text.empty() && is_blank(text[0]); }

Match match(const Marker& marker, std::string_view text, bool ended) {
  for (const std::string& spelling : marker) {
    const Match result = match_spelling(trimmed(spelling), text, ended);
    if (result.progress != Progress::failed) return result;
  }
  return {};
}

Marker joined(const Marker& first, const Marker& second) {
  Marker both;
  for (const std::string& start : first) {
    for (const std::string& end : second) both.push_back(start + end);
  }
  return both;
}

std::string spelt(std::string_view spelling, std::string_view word) {
  std::string text;
  for (const char& letter : spelling) {
    text += letter == '$' || letter == '@' ? word : std::string_view(&letter, 1);
  }
  return text;
}

bool is_name(std::string_view text) {
  return !text.empty() && text.size() < longest_run && std::ranges::all_of(text, is_of_name);
}

}  // namespace sprat::replies
