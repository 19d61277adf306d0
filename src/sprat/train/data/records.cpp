#include "sprat/train/data/records.h"

#include <algorithm>
#include <filesystem>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"

namespace sprat::train::data {

std::string with_plain_line_ends(std::string_view bytes, const std::string& path) {
  std::string text;
  text.reserve(bytes.size() + 1);
  for (const std::string_view line : lines_of(utf8_text(bytes, path))) text.append(line) += '\n';
  // Old Macs end a table's rows with CR, and the lines within a cell with LF.
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::vector<Record> read_records(const std::string& path) {
  const std::string bytes = read_file(path);
  if (bytes.starts_with("PAR1")) {
    fail(Fault::unsupported, "{} is a Parquet file; save it as JSON Lines or CSV", path);
  }
  const std::string text = with_plain_line_ends(bytes, path);
  const std::string_view start = trimmed(text);
  if (start.empty()) return {};
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  const bool is_json = extension.starts_with(".json") || start.starts_with('{') ||
                       (start.starts_with('[') && extension != ".csv" && extension != ".tsv");
  return is_json ? json_records(text, path) : table_records(text, path);
}

void fail_at(const std::string& path, int64_t line, std::string_view cause) {
  fail(Fault::file, "{}, line {}: {}", path, line, cause);
}

}  // namespace sprat::train::data
