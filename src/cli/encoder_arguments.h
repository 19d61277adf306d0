#pragma once

#include "cli/algorithm_arguments.h"
#include "sprat/base/stopwatch.h"
#include "sprat/models/encoder/text_encoder.h"

namespace sprat::cli {

/// What the commands that run an encoder on the lines of standard input share.
class EncoderArguments {
 public:
  using Prepare = FunctionRef<TextEncoder::Prepared(std::string_view line, Overflow)>;
  /// Gives a line of output for each input.
  using Evaluate = FunctionRef<std::string(std::span<const TypedTokens>)>;

  Option model_option();
  std::vector<Option> options();

  /// Finds or downloads the model. `expect` may refuse it before its weights are fetched.
  Checkpoint open(void (*expect)(const EncoderSpec&, const std::string& name));
  const Mix* mix() const { return find_mix(quant_.value_or("none")); }
  /// Where the encoder is to be loaded. Throws if a GPU that was named cannot hold it.
  Device& device(const Checkpoint& checkpoint) const;
  /// Prints a line that says what was loaded since open(), and how.
  void report_load(const Checkpoint& checkpoint, const TextEncoder& encoder,
                   std::string_view result) const;

  /// Prepares every line before any is evaluated, so that a fault wastes no work.
  void answer_lines(Prepare prepare, Evaluate evaluate);

 private:
  std::vector<TypedTokens> prepare_lines(std::span<const std::string_view> lines,
                                         Prepare prepare) const;

  AlgorithmArguments algorithms_;
  DeviceArguments device_;
  std::optional<std::string> model_;
  std::optional<std::string> quant_;
  std::optional<int64_t> threads_;
  bool truncate_ = false;
  Stopwatch since_open_;
};

/// Such as "384 dimensions by mean pooling, normalised".
std::string embedding_summary(const SentenceSettings& settings);

}  // namespace sprat::cli
