#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sprat/generate/scheduler.h"

namespace sprat {

/// Receives the logits that follow the token at `position`. They are valid during the call.
using LogitsHandler = std::function<void(int64_t position, std::span<const float> logits)>;

/// Receives the token with the largest logit after `position`.
using TopTokenHandler = std::function<void(int64_t position, Token token)>;

/// Receives the last hidden states of some of a sequence's `tokens`, from position `first` on. It
/// must not change any sequence.
using HiddenHandler =
    std::function<void(std::span<const Token> tokens, int64_t first, const Tensor& hidden)>;

/// How many tokens the two begin with alike.
int64_t common_length(std::span<const Token> one, std::span<const Token> other);

/// Each throws unless a Sequence could take the tokens, for callers that must know sooner.
void expect_tokens(std::span<const Token> tokens, int64_t vocabulary);
void expect_within_context(int64_t length, int64_t context);

class Engine;

/// A list of tokens and its share of the cache. Generation and scoring are built on this. It
/// must not outlive its Engine.
class Sequence {
 public:
  /// It keeps the decoder's adapter of this number for life, and so do its forks.
  explicit Sequence(Engine& engine, int32_t adapter = 0);
  Sequence(Sequence&& other) noexcept;
  Sequence& operator=(Sequence&&) = delete;
  ~Sequence();

  Engine& engine() const { return *engine_; }
  const std::vector<Token>& tokens() const;
  int32_t adapter() const;
  int64_t size() const { return std::ssize(tokens()); }

  /// Adds tokens for the Engine's coming steps to evaluate, replacing any earlier request.
  /// `handler` gets the logits of the sequence's last `wanted` tokens, in order, and may itself
  /// append, truncate or destroy sequences. Throws if the context would overflow.
  ///
  /// A caller that needs only the top token may also give a `shortcut`. The Engine calls it instead
  /// of `handler` where that spares a GPU sending the logits, and they are all finite.
  void append(std::span<const Token> tokens, int64_t wanted = 0, LogitsHandler handler = {},
              TopTokenHandler shortcut = {});

  /// Whether a request is still being worked on.
  bool busy() const;

  /// Steps the Engine until the logits of the last token are known, and returns them.
  std::vector<float> logits();

  /// Keeps the first `length` tokens, and withdraws any request.
  void truncate(int64_t length);

  /// How many of the tokens will not have to be evaluated.
  int64_t cached() const;

  /// Says, before it is passed, that the sequence may be truncated to this length. Otherwise a
  /// model with a window or a recurrent state may then have to evaluate it again. The first mark
  /// and the latest few are kept.
  void mark(int64_t length);
  /// The same for every length from this one on, until the next call. For a few guessed tokens.
  void mark_all_from(std::optional<int64_t> length);

  /// Shows the hidden states of all tokens that are evaluated from now on. Empty to stop.
  void watch(HiddenHandler handler);

  /// A sequence with the same tokens, which shares their cache.
  Sequence fork() const;

 private:
  Sequence(Scheduler::Id id, Engine& engine) : engine_(&engine), id_(id) {}

  Engine* engine_;
  Scheduler::Id id_;
};

}  // namespace sprat
