// Answers many questions about many tokenizers in one process, for tests and benchmarks.
// Each line of standard input is a JSON request, and gets one line of JSON:
//   {"load": PATH}                        what the tokenizer says of itself
//   {"encode": TEXT, "special": BOOL}     {"ids", "seconds"}
//   {"pair": [TEXT, TEXT]}                {"ids", "types"}
//   {"decode": IDS}                       {"text", "streamed", "names", "special"}
// A request that fails gets {"error": MESSAGE}.

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/io/gguf.h"
#include "sprat/text/tokenizer.h"

namespace sprat {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string or_null(std::optional<Token> token) { return token ? std::to_string(*token) : "null"; }

std::string load(const std::string& path, const std::string& type,
                 std::optional<Tokenizer>& tokenizer) {
  tokenizer.reset();
  const auto start = Clock::now();
  tokenizer = path.ends_with(".gguf") || path.ends_with(".bin")
                  ? Tokenizer::from_gguf(GgufFile(path, FileExtent::header, type))
                  : Tokenizer::from_folder(path);
  return formatted(R"({{"seconds": {}, "size": {}, "bos": {}, "eos": {}, "ends": [{}]}})",
                   seconds_since(start), tokenizer->size(), or_null(tokenizer->bos()),
                   or_null(tokenizer->eos()), join(tokenizer->end_tokens()));
}

std::string encode(const Tokenizer& tokenizer, const std::string& text, bool special) {
  const auto start = Clock::now();
  const std::vector<Token> ids = tokenizer.encode(text, {special, special});
  const double seconds = seconds_since(start);
  return formatted(R"({{"ids": [{}], "seconds": {}}})", join(ids), seconds);
}

std::string encode_pair(const Tokenizer& tokenizer, const std::vector<Json>& texts) {
  const TypedTokens pair =
      tokenizer.frame(tokenizer.encode(texts.at(0).text(), {.add_special = false}),
                      tokenizer.encode(texts.at(1).text(), {.add_special = false}));
  return formatted(R"({{"ids": [{}], "types": [{}]}})", join(pair.tokens), join(pair.types));
}

std::string decode(const Tokenizer& tokenizer, const Json& items) {
  std::vector<Token> ids;
  std::vector<Token> special;
  std::vector<std::string> names;
  std::string streamed;
  for (const Json& item : items.items()) {
    const auto id = static_cast<Token>(item.integer());
    streamed += tokenizer.piece(id, ids.empty());
    names.push_back(json_quote(tokenizer.name(id)));
    if (tokenizer.is_special(id)) special.push_back(id);
    ids.push_back(id);
  }
  return formatted(R"({{"text": {}, "streamed": {}, "names": [{}], "special": [{}]}})",
                   json_quote(tokenizer.decode(ids)), json_quote(streamed), join(names),
                   join(special));
}

std::string answer(std::string_view line, std::optional<Tokenizer>& tokenizer) {
  try {
    const Json request = Json::parse(line, "the request");
    if (request["load"].present())
      return load(request["load"].text(), request["type"].text_or(""), tokenizer);
    if (!tokenizer) fail(Fault::argument, "no tokenizer is loaded");
    if (request["pair"].present()) return encode_pair(*tokenizer, request["pair"].items());
    if (request["decode"].present()) return decode(*tokenizer, request["decode"]);
    return encode(*tokenizer, request["encode"].text(), request["special"].boolean());
  } catch (const Error& error) {
    return formatted(R"({{"error": {}}})", json_quote(error.what()));
  }
}

}  // namespace
}  // namespace sprat

int main() {
  std::optional<sprat::Tokenizer> tokenizer;
  char* line = nullptr;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    std::puts(sprat::answer(line, tokenizer).c_str());
    std::fflush(stdout);
  }
  std::free(line);
}
