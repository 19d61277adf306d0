#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace sprat::grammars {

/// A set of characters, as ranges that include both their ends.
using CodeSet = std::vector<std::pair<char32_t, char32_t>>;

/// In order, and disjoint.
CodeSet tidied(CodeSet set);
/// The complement of a tidy set.
CodeSet inverted(const CodeSet& set);
bool tidy_set_has(const CodeSet& set, char32_t code);

/// The characters of \d, \w or \s. ECMAScript, Python and Rust differ beyond ASCII, so the set is
/// what all of them take or, if `widest`, what any of them does.
CodeSet class_set(char letter, bool widest);

/// The characters of a general category, such as "L" or "Lu". Nothing if there is no such name.
std::optional<CodeSet> category_set(std::string_view name);

}  // namespace sprat::grammars
