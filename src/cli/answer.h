#pragma once

#include <string>

#include "sprat/generate/engine.h"
#include "sprat/generate/generation.h"

namespace sprat::cli {

struct Answer {
  Completion completion;
  /// The tokens of the prompt that were evaluated, and those that were already in the cache.
  int64_t read_tokens = 0;
  int64_t reused_tokens = 0;
  /// Until the first token, and from then on.
  double read_seconds = 0;
  double write_seconds = 0;
  bool filled_context = false;
};

/// Runs one generation to its end, or until Ctrl-C cancels it.
Answer generate_answer(Sequence& sequence, std::span<const Token> prompt,
                       GenerationOptions options);

/// One line on how much was done, how fast, and why it ended if that is not plain.
std::string speed_line(const Answer& answer);

std::string answer_json(std::span<const Token> prompt, const Completion& completion);

}  // namespace sprat::cli
