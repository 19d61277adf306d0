// Answers each line of JSON on standard input, which names a data file, a model's folder and
// perhaps a template, with another that holds the file's rows or the error.
#include <iostream>
#include <map>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/train/data/dataset.h"

namespace sprat {
namespace {

const Tokenizer& tokenizer_in(const std::string& folder) {
  static std::map<std::string, Tokenizer> known;
  if (!known.contains(folder)) known.emplace(folder, Tokenizer::from_folder(folder));
  return known.at(folder);
}

std::string answer(const Json& request) {
  const std::string& folder = request["folder"].text();
  const Tokenizer& tokenizer = tokenizer_in(folder);
  train::DatasetOptions options = {.max_length = request["max_length"].integer_or(1 << 20),
                                   .end_tokens = tokenizer.end_tokens()};
  for (const Json& name : request["ends"].items()) {
    options.end_tokens.push_back(tokenizer.find(name.text()).value());
  }
  if (!request["raw"].boolean_or(false)) {
    const Json path = request["template"];
    options.chat_template = ChatTemplate::from_folder(
        folder, path.present() ? std::optional(path.text()) : std::nullopt);
  }
  const train::Dataset dataset = train::read_dataset(request["file"].text(), tokenizer, options);
  std::vector<std::string> rows;
  rows.reserve(dataset.rows.size());
  for (const train::Row& row : dataset.rows) {
    rows.push_back(formatted(R"({{"line": {}, "tokens": [{}], "learned": [{}], "shown": {}}})",
                             row.line, join(row.tokens), join(row.learned),
                             json_quote(train::show_row(row, tokenizer))));
  }
  return formatted(R"({{"rows": [{}], "truncated": {}, "dropped": {}}})", join(rows),
                   dataset.truncated, dataset.dropped);
}

}  // namespace
}  // namespace sprat

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << sprat::answer(sprat::Json::parse(line, "a request")) << '\n';
    } catch (const sprat::Error& error) {
      std::cout << R"({"error": )" << sprat::json_quote(error.what()) << "}\n";
    }
    std::cout.flush();
  }
}
