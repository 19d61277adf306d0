#include "cli/answer.h"

#include "cli/interrupt.h"
#include "sprat/base/json.h"
#include "sprat/base/stopwatch.h"
#include "sprat/base/strings.h"

namespace sprat::cli {

Answer generate_answer(Sequence& sequence, std::span<const Token> prompt,
                       GenerationOptions options) {
  const InterruptGuard interrupt(InterruptGuard::During::work);
  const Stopwatch stopwatch;
  Engine& engine = sequence.engine();
  const int64_t evaluated_before = engine.evaluated_tokens();
  Generation generation(sequence, prompt, std::move(options));

  Answer answer = {.reused_tokens = generation.reused_tokens()};
  while (!generation.done()) {
    const bool reading = generation.completion().tokens.empty();
    engine.step();
    if (reading) {
      answer.read_tokens = engine.evaluated_tokens() - evaluated_before;
      answer.read_seconds = stopwatch.seconds();
    }
    if (interrupt.raised()) generation.cancel();
  }
  answer.write_seconds = stopwatch.seconds() - answer.read_seconds;
  answer.completion = generation.completion();
  answer.filled_context =
      answer.completion.finish_reason == FinishReason::length && !engine.slides_context() &&
      std::ssize(prompt) + std::ssize(answer.completion.tokens) == engine.context();
  return answer;
}

std::string speed_line(const Answer& answer) {
  const auto written = std::ssize(answer.completion.tokens);
  std::string line = counted(written, "token");
  if (written > 1) {
    line +=
        formatted(" at {:.1f} tokens/s", static_cast<double>(written - 1) / answer.write_seconds);
  }
  if (const int64_t guessed = answer.completion.accepted_drafts)
    line += formatted(", {} guessed ahead", guessed);
  if (answer.read_tokens > 0) {
    line += formatted("; read {} at {:.0f} tokens/s", answer.read_tokens,
                      static_cast<double>(answer.read_tokens) / answer.read_seconds);
  }
  if (answer.reused_tokens > 0) line += formatted(", {} cached", answer.reused_tokens);
  if (answer.completion.finish_reason == FinishReason::cancelled) line += "; interrupted";
  if (answer.completion.finish_reason == FinishReason::length) {
    line += answer.filled_context ? "; the context is full" : "; stopped at --max-tokens";
  }
  return line;
}

std::string answer_json(std::span<const Token> prompt, const Completion& completion) {
  return formatted(R"({{"prompt_tokens": [{}], "tokens": [{}], "logprobs": [{}], "text": {}, )"
                   R"("finish_reason": "{}"}})"
                   "\n",
                   join(prompt), join(completion.tokens), join(completion.logprobs),
                   json_quote(completion.text), name_of(*completion.finish_reason));
}

}  // namespace sprat::cli
