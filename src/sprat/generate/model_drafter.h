#pragma once

#include "sprat/generate/drafter.h"
#include "sprat/generate/engine.h"

namespace sprat {

/// Guesses with a smaller model of the same vocabulary, for as long as that model is confident.
class ModelDrafter final : public Drafter {
 public:
  ModelDrafter(Decoder decoder, const EngineOptions& options)
      : decoder_(std::move(decoder)), engine_(decoder_, options), sequence_(engine_) {}

  std::vector<Token> draft(std::span<const Token> tokens, int64_t most) override;
  void mark(std::span<const int64_t> lengths) override {
    marks_.assign(lengths.begin(), lengths.end());
  }

 private:
  Decoder decoder_;
  Engine engine_;
  Sequence sequence_;
  std::vector<int64_t> marks_;  // kept until the sequence has been cut back, which would drop them
};

}  // namespace sprat
