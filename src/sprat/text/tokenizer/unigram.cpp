#include "sprat/text/tokenizer/unigram.h"

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/text/tokenizer/characters.h"

namespace sprat::tokenization {
namespace {

class Unigram final : public WordModel {
 public:
  Unigram(const Vocabulary& vocabulary, std::vector<double> scores, UnigramOptions options)
      : scores_(std::move(scores)), options_(options), longest_name_(vocabulary.longest_name()) {
    constexpr double unknown_penalty = 10;  // SentencePiece's
    std::optional<double> lowest;
    for (Token id = 0; id < std::ssize(scores_); ++id) {
      if (!vocabulary.find_ordinary(vocabulary.name(id))) continue;
      lowest = std::min(lowest.value_or(scores_[id]), scores_[id]);
    }
    unknown_score_ = lowest.value_or(0) - unknown_penalty;
  }

  void encode(std::string_view word, const Vocabulary& vocabulary,
              std::vector<Token>& tokens) const override {
    const std::vector<Cut> cuts = best_cuts(word, vocabulary);
    const auto is_unknown = [&](size_t end) {
      return cuts[end].token == no_token || cuts[end].token == options_.unknown;
    };
    const auto earlier = std::ssize(tokens);
    for (size_t end = word.size(), start = 0; end > 0; end = start) {
      start = cuts[end].start;
      if (!is_unknown(end)) {
        tokens.push_back(cuts[end].token);
        continue;
      }
      while (start > 0 && is_unknown(start)) start = cuts[start].start;
      const std::vector<Token> run = stand_ins(word.substr(start, end - start), vocabulary);
      tokens.insert(tokens.end(), run.rbegin(), run.rend());
    }
    std::reverse(tokens.begin() + earlier, tokens.end());
  }

 private:
  static constexpr Token no_token = -1;

  // The last token of the best way to spell a word up to some byte.
  struct Cut {
    double total = 0;
    size_t start = std::string_view::npos;
    Token token = no_token;
  };

  // Of two ways with one total, that with the longer last token holds.
  std::vector<Cut> best_cuts(std::string_view word, const Vocabulary& vocabulary) const {
    std::vector<Cut> cuts(word.size() + 1);
    cuts.front().total = options_.float_sums_from.value_or(0);
    for (size_t start = 0, next = 0; start < word.size(); start = next) {
      const auto offer = [&](size_t end, Token token, double score) {
        double total = cuts[start].total + score;
        if (options_.float_sums_from) total = static_cast<float>(total);
        if (cuts[end].start == word.npos || total > cuts[end].total)
          cuts[end] = {total, start, token};
      };
      next = start + first_character(word.substr(start)).size();
      bool has_own_token = false;
      for (size_t end = next; end <= std::min(word.size(), start + longest_name_); ++end) {
        if (end < word.size() && is_continuation(word[end])) continue;
        if (const auto token = vocabulary.find_ordinary(word.substr(start, end - start))) {
          offer(end, *token, scores_[*token]);
          has_own_token = has_own_token || end == next;
        }
      }
      if (!has_own_token) offer(next, no_token, unknown_score_);
    }
    return cuts;
  }

  std::vector<Token> stand_ins(std::string_view run, const Vocabulary& vocabulary) const {
    if (const auto token = vocabulary.find_ordinary(run)) return {*token};
    std::vector<Token> bytes;
    for (size_t i = 0; options_.byte_fallback && i < run.size(); ++i) {
      if (const auto token = vocabulary.find(byte_token_name(run[i]))) bytes.push_back(*token);
    }
    if (bytes.size() == run.size()) return bytes;
    if (options_.unknown) return {*options_.unknown};
    fail(Fault::argument, "the tokenizer has no token for {}, and none for what is unknown",
         json_quote(first_character(run)));
  }

  std::vector<double> scores_;
  UnigramOptions options_;
  size_t longest_name_;
  double unknown_score_ = 0;
};

}  // namespace

std::unique_ptr<WordModel> unigram(const Vocabulary& vocabulary, std::vector<double> scores,
                                   UnigramOptions options) {
  return std::make_unique<Unigram>(vocabulary, std::move(scores), options);
}

}  // namespace sprat::tokenization
