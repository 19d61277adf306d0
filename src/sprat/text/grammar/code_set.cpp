#include "sprat/text/grammar/code_set.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <string>

#include "sprat/text/grammar/automaton.h"

namespace sprat::grammars {
namespace {

using Categories = std::map<std::string, CodeSet, std::less<>>;

Categories scan_categories() {
  Categories categories;
  for (char32_t first = 0, end = 0; first <= last_code; first = end) {
    while (end <= last_code && utf8proc_category(end) == utf8proc_category(first)) ++end;
    const std::string name = utf8proc_category_string(first);
    for (const std::string& key : {name, name.substr(0, 1)}) {
      categories[key].emplace_back(first, end - 1);
    }
  }
  for (auto& [name, set] : categories) set = tidied(set);
  return categories;
}

// Characters that our tables leave unassigned may be letters or digits in newer ones.
CodeSet with_categories(CodeSet set, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const CodeSet more = *category_set(name);
    set.insert(set.end(), more.begin(), more.end());
  }
  return tidied(std::move(set));
}

}  // namespace

CodeSet tidied(CodeSet set) {
  std::ranges::sort(set);
  CodeSet tidy;
  for (const auto& [first, last] : set) {
    if (tidy.empty() || tidy.back().second + 1 < first) tidy.emplace_back(first, last);
    tidy.back().second = std::max(tidy.back().second, last);
  }
  return tidy;
}

CodeSet inverted(const CodeSet& set) {
  CodeSet others;
  char32_t from = 0;
  for (const auto& [first, last] : set) {
    if (from < first) others.emplace_back(from, first - 1);
    from = last + 1;
  }
  if (from <= last_code) others.emplace_back(from, last_code);
  return others;
}

bool tidy_set_has(const CodeSet& set, char32_t code) {
  const auto range = std::ranges::lower_bound(set, code, {}, &CodeSet::value_type::second);
  return range != set.end() && range->first <= code;
}

CodeSet class_set(char letter, bool widest) {
  if (letter == 's') {
    CodeSet spaces = {{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},
                      {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029},
                      {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
    if (widest) spaces.insert(spaces.end(), {{0x1C, 0x1F}, {0x85, 0x85}, {0xFEFF, 0xFEFF}});
    return tidied(std::move(spaces));
  }
  if (letter == 'd') return widest ? with_categories({}, {"Nd", "Cn"}) : CodeSet{{'0', '9'}};
  if (!widest) return {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
  const CodeSet joiners_and_circled = {{0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F189}};
  return with_categories(joiners_and_circled, {"L", "M", "N", "Pc", "Cn"});
}

std::optional<CodeSet> category_set(std::string_view name) {
  static const Categories categories = scan_categories();
  const auto found = categories.find(name);
  return found == categories.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace sprat::grammars
