// Answers many questions about schemas in one process, for tests and benchmarks.
// Each line of standard input is a JSON request, and gets one line of JSON:
//   {"load": PATH}                    {"size", "seconds"} for a tokenizer and its tables
//   {"schema": TEXT}                  {"seconds"}; what follows is about this schema
//   {"accepts": [TEXT]}               {"accepted"}
//   {"follow": TEXT}                  {"tokens", "seconds"} of masking along the text's tokens
//   {"wander": SEED, "steps": N}      {"text", "ended"} after a random walk that checks each mask
// A request that fails gets {"error": MESSAGE, "fault": NUMBER}. Seconds are the CPU's.

#include <ctime>
#include <iostream>
#include <random>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/generate/sampler.h"
#include "sprat/io/gguf.h"
#include "sprat/text/grammar/token_matcher.h"

namespace sprat {
namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class GrammarDriver {
 public:
  std::string answer(const Json& request) {
    if (request["load"].present()) return load(request["load"].text());
    if (request["schema"].present()) return compile(request["schema"].text());
    if (request["follow"].present()) return follow(request["follow"].text());
    if (request["wander"].present()) {
      return wander(request["wander"].integer(), request["steps"].integer());
    }
    std::vector<bool> accepted;
    for (const Json& text : request["accepts"].items()) {
      accepted.push_back(grammar_.accepts(text.text()));
    }
    return formatted(R"({{"accepted": [{}]}})", join(std::as_const(accepted)));
  }

 private:
  std::string load(const std::string& path) {
    tokenizer_ = path.ends_with(".gguf") ? Tokenizer::from_gguf(GgufFile(path, FileExtent::header))
                                         : Tokenizer::from_folder(path);
    const double start = cpu_seconds();
    vocabulary_.emplace(*tokenizer_, tokenizer_->end_tokens());
    vocabulary_->bind(grammar_);
    return formatted(R"({{"size": {}, "seconds": {}}})", tokenizer_->size(), cpu_seconds() - start);
  }

  std::string compile(const std::string& schema) {
    const double start = cpu_seconds();
    grammar_ = Grammar::of_schema(schema, "schema");
    return formatted(R"({{"seconds": {}}})", cpu_seconds() - start);
  }

  // Counts a greedy draw from each mask too.
  std::string follow(const std::string& text) {
    const std::vector<Token> tokens = tokenizer_.value().encode(text, {.add_special = false});
    const std::vector<float> logits(tokenizer_->size());
    Sampler sampler({.temperature = 0}, {});
    const double start = cpu_seconds();
    TokenMatcher matcher(vocabulary_->bind(grammar_));
    for (const Token token : tokens) {
      if (!matcher.allowed().has(token)) fail(Fault::argument, "token {} is masked", token);
      sampler.sample(logits, 0, &matcher.allowed());
      matcher.accept(token);
    }
    return formatted(R"({{"tokens": {}, "seconds": {}}})", tokens.size(), cpu_seconds() - start);
  }

  // Short tokens and those with punctuation are favoured, or no string would ever end.
  std::string wander(int64_t seed, int64_t steps) {
    std::mt19937 random(seed);
    TokenMatcher matcher(vocabulary_.value().bind(grammar_));
    std::string text;
    for (int64_t step = 0; step < steps && !matcher.is_exhausted(); ++step) {
      std::vector<Token> pools[3];
      for (Token token = 0; token < tokenizer_->size(); ++token) {
        const bool allowed = matcher.allowed().has(token);
        if (allowed != matcher.allows(token)) {
          fail(Fault::numeric, "the mask is wrong about token {} after {}", token,
               json_quote(text));
        }
        const std::string_view piece = tokenizer_->piece(token);
        const bool closes = piece.find_first_of("\"]},") != std::string_view::npos;
        if (allowed)
          pools[closes || token == tokenizer_->eos() ? 0
                : piece.size() == 1                  ? 1
                                                     : 2]
              .push_back(token);
      }
      size_t pool = random() % 3;
      for (int tries = 0; tries < 2 && pools[pool].empty(); ++tries) pool = (pool + 1) % 3;
      if (pools[pool].empty()) fail(Fault::numeric, "nothing may follow {}", json_quote(text));
      const Token token = pools[pool][random() % pools[pool].size()];
      matcher.accept(token);
      if (matcher.had_end_token()) break;
      text += tokenizer_->piece(token, step == 0);
    }
    return formatted(R"({{"text": {}, "ended": {}}})", json_quote(text),
                     matcher.had_end_token() || matcher.is_exhausted());
  }

  std::optional<Tokenizer> tokenizer_;
  std::optional<GrammarVocabulary> vocabulary_;
  Grammar grammar_ = Grammar::literal("");
};

}  // namespace
}  // namespace sprat

int main() {
  sprat::GrammarDriver driver;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << driver.answer(sprat::Json::parse(line, "the request")) << '\n' << std::flush;
    } catch (const sprat::Error& error) {
      std::cout << sprat::formatted(R"({{"error": {}, "fault": {}}})",
                                    sprat::json_quote(error.what()),
                                    static_cast<int>(error.fault()))
                << '\n'
                << std::flush;
    }
  }
}
