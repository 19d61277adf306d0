#include "sprat/text/tokenizer/wordpiece.h"

#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

class WordPiece final : public WordModel {
 public:
  WordPiece(const Vocabulary& vocabulary, WordPieceOptions options)
      : options_(std::move(options)), longest_name_(vocabulary.longest_name()) {}

  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Token>& tokens) const override {
    const size_t earlier = tokens.size();
    const int64_t characters = std::ssize(word) - std::ranges::count_if(word, is_continuation);
    if (characters > options_.most_characters || !spell(word, vocabulary, tokens)) {
      tokens.resize(earlier);
      tokens.push_back(options_.unknown);
    }
  }

 private:
  bool spell(std::string_view word, const Vocabulary& vocabulary,
             std::vector<Token>& tokens) const {
    for (std::string_view prefix; !word.empty(); prefix = options_.continuing_prefix) {
      std::string name = std::string(prefix).append(word.substr(0, longest_name_));
      std::optional<Token> token;
      for (; name.size() > prefix.size(); name.pop_back()) {
        const size_t end = name.size() - prefix.size();
        if (end == word.size() || !is_continuation(word[end]))
          token = vocabulary.find_ordinary(name);
        if (token) break;
      }
      if (!token) return false;
      tokens.push_back(*token);
      word.remove_prefix(name.size() - prefix.size());
    }
    return true;
  }

  WordPieceOptions options_;
  size_t longest_name_;
};

}  // namespace

std::unique_ptr<WordModel> wordpiece(const Vocabulary& vocabulary, WordPieceOptions options) {
  return std::make_unique<WordPiece>(vocabulary, std::move(options));
}

void add_bert_normalizers(const BertNormalizing& options, std::vector<Normalizer>& steps) {
  using namespace normalizers;
  if (options.cleans) {
    steps.push_back(remove(R"((?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\uFFFD])"));
    steps.push_back(replace(Pattern::regex(R"(\s)"), " "));
  }
  if (options.separates_chinese) {
    steps.push_back(pad(R"([\u3400-\u4DBF\u4E00-\u9FFF\uF900-\uFAFF\x{20000}-\x{2A6DF})"
                        R"(\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])"));
  }
  if (options.strips_accents) {
    steps.push_back(unicode(NormalForm::nfd));
    steps.push_back(remove(R"(\p{Mn})"));
  }
  if (options.lowers) steps.push_back(lowercase());
}

void add_bert_splits(std::vector<PreTokenizer>& steps) {
  steps.push_back(pre_tokenizers::split(Pattern::regex(R"(\s+)"), Delimiters::removed));
  steps.push_back(pre_tokenizers::split(Pattern::regex(punctuation)));
}

void use_bert_steps(Pipeline& pipeline, const BertNormalizing& options, Token unknown, Token cls,
                    Token sep) {
  add_bert_normalizers(options, pipeline.normalizers);
  add_bert_splits(pipeline.pre_tokenizers);
  pipeline.model = wordpiece(pipeline.vocabulary, {.unknown = unknown});
  pipeline.before_text = {cls};
  pipeline.after_text = {sep};
  pipeline.pair = bert_pair(cls, sep);
  pipeline.decoders = {decoders::wordpiece("##", /*tidies=*/true)};
}

}  // namespace sprat::tokenization
