// Divides a file of data into its records, whatever they mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::train::data {

struct Record {
  /// Where it begins, from 1.
  int64_t line;
  /// Meant to be an object, but not yet checked.
  std::string json;
};

/// A file's text, which must be UTF-8, with LF after every line.
std::string with_plain_line_ends(std::string_view bytes, const std::string& path);

/// Chooses between the two below by the file's extension, or else by its first character.
std::vector<Record> read_records(const std::string& path);

/// The objects of an array, or objects that follow one another. NaN, which is how pandas and Python
/// write a missing value, becomes null.
std::vector<Record> json_records(std::string_view text, const std::string& path);

/// The rows under the header of a table, each as an object of strings.
std::vector<Record> table_records(std::string_view text, const std::string& path);

/// Throws "PATH, line N: CAUSE".
[[noreturn]] void fail_at(const std::string& path, int64_t line, std::string_view cause);

}  // namespace sprat::train::data
