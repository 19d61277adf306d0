// The one request that every front and protocol is translated into.
#pragma once

#include <exception>

#include "sprat/generate/generation.h"

namespace sprat {

struct Prompt {
  std::vector<Token> tokens;
  /// As GenerationOptions::marks.
  std::vector<int64_t> marks;
};

struct Ending {
  FinishReason reason;
  /// The stop string, if one ended it.
  std::string stop;
  int64_t cached_tokens;
  /// As those of a Completion.
  std::vector<Token> output;
  std::vector<double> logprobs;
};

/// Hears of a task on the engine's thread. Each choice ends once, by finish() or fail(), which must
/// not throw. What the others throw fails the choice.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Once true, the choices that are left are cancelled.
  virtual bool abandoned() const = 0;
  /// Comes before the token's text. The first token of a prompt has no score.
  virtual void score(size_t /*choice*/, TokenScore&& /*score*/) {}
  /// What an Evaluation asked for: each row of logits in order, and the hidden state.
  virtual void logits(size_t /*choice*/, std::span<const float> /*row*/) {}
  virtual void hidden(size_t /*choice*/, std::vector<float>&& /*state*/) {}
  virtual void text(size_t choice, std::string_view text) = 0;
  virtual void finish(size_t choice, const Ending& ending) = 0;
  virtual void fail(size_t choice, const std::exception_ptr& failure) = 0;
};

/// What is wanted of a prompt that is only evaluated.
struct Evaluation {
  /// The logits of so many of its last tokens: at least one.
  int64_t rows = 1;
  /// The state of its last token, after the final norm: as it is, or scaled to unit length.
  enum class Hidden { unwanted, raw, unit } hidden = Hidden::unwanted;
};

struct Task {
  std::vector<Prompt> prompts;
  /// Choice c continues prompt c / choices_each.
  size_t choices_each = 1;
  /// Without marks, a drafter or listeners.
  GenerationOptions options;
  /// If present, each token is scored, along with so many of the likeliest.
  std::optional<int64_t> likeliest;
  bool scores_prompt = false;
  /// If present, nothing is generated.
  std::optional<Evaluation> evaluation;
  /// If false, its sequence does not take a place in the prefix cache.
  bool may_be_continued = true;
  /// Only tasks with the same one share a cache.
  std::string cache_salt;
  /// As Sequence takes it. Tasks with different ones share steps, and no cache.
  int32_t adapter = 0;

  size_t choices() const { return prompts.size() * choices_each; }
  const Prompt& prompt_of(size_t choice) const { return prompts[choice / choices_each]; }
};

}  // namespace sprat
