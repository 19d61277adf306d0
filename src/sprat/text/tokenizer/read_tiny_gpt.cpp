// The tokenizer of TGPT models, which is the same for all of them: a token for each byte.
#include "sprat/io/old/tiny_gpt.h"
#include "sprat/text/tokenizer/readers.h"

namespace sprat::tokenization {
namespace {

class TgptBytes final : public WordModel {
 public:
  void encode(std::string_view word, const Vocabulary&, std::vector<Token>& tokens) const override {
    for (const char byte : word) tokens.push_back(old::tgpt_token(byte));
  }
};

}  // namespace

Pipeline tiny_gpt_pipeline() {
  Pipeline pipeline = {.model = std::make_unique<TgptBytes>(), .decoders = {decoders::fuse()}};
  for (Token id = 0; id < old::tgpt_tokens; ++id) {
    pipeline.vocabulary.add(std::string(1, old::tgpt_character(id)), id);
  }
  pipeline.for_empty_text = old::tgpt_token(' ');
  return pipeline;
}

}  // namespace sprat::tokenization
