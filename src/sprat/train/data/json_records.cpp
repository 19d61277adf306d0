// Only finds where each record begins and ends, since the JSON library does not tell lines.
#include "sprat/train/data/records.h"

namespace sprat::train::data {
namespace {

class JsonDivider {
 public:
  JsonDivider(std::string_view text, const std::string& path) : rest_(text), path_(path) {}

  std::vector<Record> records() {
    std::vector<Record> all;
    bool in_array = false;
    while (!rest_.empty()) {
      const char next = rest_.front();
      if (next == '{') {
        all.push_back(take_object());
      } else if (next == (in_array ? ']' : '[')) {
        in_array = take() == '[';
      } else if (std::string_view(" \t\r\n,").find(next) != std::string_view::npos) {
        take();
      } else {
        fail_at(path_, line_, "a record should be a JSON object, which starts with {");
      }
    }
    if (in_array) fail_at(path_, line_ - 1, "the array has no closing ]; is the file cut short?");
    return all;
  }

 private:
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    if (letter == '\n') ++line_;
    return letter;
  }

  Record take_object() {
    constexpr std::string_view missing = "NaN";
    Record record = {line_};
    for (int64_t depth = 0; record.json.empty() || depth > 0;) {
      if (rest_.empty()) fail_at(path_, record.line, "the record has no closing }");
      if (rest_.starts_with(missing)) {
        rest_.remove_prefix(missing.size());
        record.json += "null";
        continue;
      }
      const char letter = take();
      record.json += letter;
      depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
      if (letter == '"') take_rest_of_string(record.json);
    }
    return record;
  }

  void take_rest_of_string(std::string& json) {
    for (bool escaped = false;;) {
      if (rest_.empty() || rest_.front() == '\n') {
        fail_at(path_, line_, R"(a string is not closed; within one, write \" and \n)");
      }
      json += take();
      if (json.back() == '"' && !escaped) return;
      escaped = !escaped && json.back() == '\\';
    }
  }

  std::string_view rest_;
  const std::string& path_;
  int64_t line_ = 1;
};

}  // namespace

std::vector<Record> json_records(std::string_view text, const std::string& path) {
  return JsonDivider(text, path).records();
}

}  // namespace sprat::train::data
