#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sprat/base/function_ref.h"
#include "sprat/generate/drafter.h"
#include "sprat/generate/sampler.h"
#include "sprat/generate/sequence.h"
#include "sprat/generate/text_stream.h"

namespace sprat {

struct TokenGrammar;
class TokenMatcher;

/// How far a model whose context slides goes unless it is told, since nothing else would end it.
inline constexpr int64_t usual_sliding_tokens = 80;

struct GenerationOptions {
  Sampling sampling;
  /// By default, as many as the context has room for, or usual_sliding_tokens.
  std::optional<int64_t> max_tokens;
  std::vector<Token> end_tokens;
  std::vector<std::string> stops;
  bool logprobs = false;
  /// Lengths of the prompt at which later prompts are likely to part from it (Sequence::mark).
  std::vector<int64_t> marks;
  /// Null for no speculation.
  std::shared_ptr<Drafter> drafter;
  /// Null for none. Otherwise only tokens that keep the text within it are drawn, and its own end
  /// tokens only where the text is complete. Log-probabilities stay the model's own.
  std::shared_ptr<const TokenGrammar> grammar;
  /// The bytes that a token adds to the text, given whether the text is still empty. Without
  /// this there is no text.
  std::function<std::string_view(Token, bool starts_text)> spell;
  /// Gets the text as it is released.
  std::function<void(std::string_view)> on_text;
  /// Gets each token before its text, with the model's raw logits.
  std::function<void(Token, std::span<const float> logits)> on_token;
};

enum class FinishReason { stop, length, cancelled };

std::string_view name_of(FinishReason reason);

struct Completion {
  /// Includes an end token, or the tokens of a stop string; `text` includes neither.
  std::vector<Token> tokens;
  /// If asked for, one for each token, under the model's raw distribution.
  std::vector<double> logprobs;
  std::string text;
  /// How many of the tokens a drafter had guessed, each of which saved a step.
  int64_t accepted_drafts = 0;
  /// Nothing while the generation goes on.
  std::optional<FinishReason> finish_reason;
};

/// Continues a prompt on a sequence, advancing as its Engine steps.
class Generation {
 public:
  /// Whatever start of the prompt the sequence already holds is not evaluated again. Throws if
  /// the prompt is empty or leaves no room in a context that does not slide. The sequence must
  /// outlive this.
  Generation(Sequence& sequence, std::span<const Token> prompt, GenerationOptions options);
  Generation(const Generation&) = delete;
  Generation& operator=(const Generation&) = delete;
  ~Generation();

  bool done() const { return completion_.finish_reason || failure_; }
  void cancel();

  /// How many of the prompt's tokens were in the cache already.
  int64_t reused_tokens() const { return reused_tokens_; }

  /// The stop string that ended the text, or else nothing.
  std::string_view stop() const { return stream_.stop(); }

  /// The result so far. Rethrows an error that ended this generation; others are not affected.
  const Completion& completion() const;

 private:
  void request(std::span<const Token> tokens, int64_t wanted);
  void request_after(int64_t position, Token token);
  void slide_to(Token token);
  void receive(int64_t position, FunctionRef<Token()> choose);
  Token sample(int64_t position, std::span<const float> logits);
  void advance(int64_t position, Token token);
  void emit(const std::string& text);
  void finish(FinishReason reason);

  Sequence& sequence_;
  GenerationOptions options_;
  Sampler sampler_;
  std::unique_ptr<TokenMatcher> matcher_;
  TextStream stream_;
  int64_t most_tokens_;
  int64_t reused_tokens_ = 0;
  /// How many tokens have slid out of the sequence.
  int64_t dropped_ = 0;
  bool has_bytes_ = false;
  Completion completion_;
  std::exception_ptr failure_;
};

/// Throws unless a prompt of this length leaves room for at least one new token.
void check_prompt_fits(int64_t length, int64_t context, bool slides);

}  // namespace sprat
