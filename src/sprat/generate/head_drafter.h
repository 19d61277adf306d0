#pragma once

#include "sprat/generate/ngram_drafter.h"
#include "sprat/models/decoder.h"

namespace sprat {

/// Guesses with the model's own draft layer, as long as enough of its guesses hold to pay for it.
/// A repeated passage is still guessed from the text, which costs nothing.
class HeadDrafter final : public Drafter {
 public:
  /// The decoder must have a draft layer.
  HeadDrafter(Decoder decoder, int64_t context, CacheType cache_type);

  std::vector<Token> draft(std::span<const Token> tokens, int64_t most) override;
  HiddenHandler watcher() override;

  /// The head's logits for the token after `tokens`. Empty unless the watcher has seen the token
  /// before their last.
  std::vector<float> logits_after(std::span<const Token> tokens);

 private:
  void observe(std::span<const Token> tokens, int64_t first, const Tensor& hidden);
  void keep_waiting_before(int64_t end);
  void evaluate_waiting(std::span<const Token> tokens, int64_t wanted);
  void evaluate(std::span<const Token> next_tokens, int64_t first, const Tensor& hidden,
                int64_t wanted);
  int64_t affordable_drafts();

  Decoder decoder_;
  int64_t context_;
  CacheStorage cache_;
  Tensor page_table_;
  NgramDrafter repeats_;

  // Hidden states that the head has not yet had, from position `waiting_from_` on.
  std::vector<float> waiting_;
  int64_t waiting_from_ = 0;
  Decoder::Output latest_;

  // The first guess of the last draft, and how often such guesses have held.
  std::optional<std::pair<size_t, Token>> unchecked_;
  double trust_ = 0.8;
  int64_t idle_steps_ = 0;
};

}  // namespace sprat
