#include <algorithm>
#include <deque>

#include "cli/algorithm_arguments.h"
#include "cli/model_arguments.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/stopwatch.h"
#include "sprat/base/thread_pool.h"
#include "sprat/generate/generation.h"
#include "sprat/ops/trials/timing.h"

namespace sprat::cli {
namespace {

// Sequences that all stand at the same depth before each measurement.
class Workload {
 public:
  Workload(Engine& engine, int64_t sequences, int64_t depth) : engine_(engine), depth_(depth) {
    for (int64_t i = 0; i < sequences; ++i) {
      sequences_.emplace_back(engine).mark(depth);
      sequences_.back().append(tokens(depth));
    }
    engine.run();
  }

  double prefill_rate(int64_t count) {
    for (Sequence& sequence : sequences_) {
      sequence.truncate(depth_);
      sequence.append(tokens(count), 1);
    }
    return rate(count);
  }

  double decode_rate(int64_t count) {
    std::deque<Generation> generations;
    for (Sequence& sequence : sequences_) {
      sequence.truncate(depth_);
      std::vector<Token> prompt = sequence.tokens();
      prompt.push_back(tokens(1).front());
      generations.emplace_back(
          sequence, prompt, GenerationOptions{.sampling = {.temperature = 0}, .max_tokens = count});
    }
    const double result = rate(count);
    for (const Generation& generation : generations) generation.completion();  // may rethrow
    return result;
  }

 private:
  // Speed does not depend on which tokens they are, so any spread over the vocabulary will do.
  std::vector<Token> tokens(int64_t count) {
    std::vector<Token> result(count);
    for (Token& token : result) token = static_cast<Token>(++drawn_ * 7919 % engine_.vocabulary());
    return result;
  }

  double rate(int64_t tokens_each) {
    const int64_t expected = tokens_each * std::ssize(sequences_);
    const int64_t before = engine_.evaluated_tokens();
    const Stopwatch stopwatch;
    engine_.run();
    const double seconds = stopwatch.seconds();
    if (engine_.evaluated_tokens() - before > expected) {
      fail(Fault::resource, "the cache of these sequences does not fit in memory; use fewer");
    }
    return static_cast<double>(expected) / seconds;
  }

  Engine& engine_;
  int64_t depth_;
  int64_t drawn_ = 0;
  std::vector<Sequence> sequences_;
};

struct Work {
  int64_t prompt;
  int64_t generate;
  int64_t depth;
  int64_t sequences;
};

// Each is absent if its part was skipped.
struct Rates {
  std::optional<double> prefill;
  std::optional<double> decode;
  std::optional<double> read_gbps;
  std::optional<double> share;
};

std::string rates_json(const Rates& rates, const Work& work, int64_t evaluated_tokens,
                       const Device& device) {
  const auto number = [](std::optional<double> x) { return x ? formatted("{:.6g}", *x) : "null"; };
  return formatted(
      R"({{"prefill_tps": {}, "decode_tps": {}, "read_gbps": {}, "bandwidth_share": {}, )"
      R"("prompt": {}, "generate": {}, "depth": {}, "sequences": {}, "evaluated_tokens": {}, )"
      R"("threads": {}, "isa": "{}", "device": "{}"}})"
      "\n",
      number(rates.prefill), number(rates.decode), number(rates.read_gbps), number(rates.share),
      work.prompt, work.generate, work.depth, work.sequences, evaluated_tokens, thread_count(),
      cpu_instruction_set(), device.name());
}

std::string rates_text(const Rates& rates, const Work& work) {
  std::string setting;
  if (work.sequences > 1) setting += formatted(" in each of {} sequences", work.sequences);
  if (work.depth > 0) setting += formatted(" after {}", work.depth);
  std::string text;
  if (rates.prefill)
    text += formatted("prefill {:9.1f} tokens/s  ({}{})\n", *rates.prefill, work.prompt, setting);
  if (rates.decode) {
    text += formatted("decode  {:9.1f} tokens/s  ({}{})\n", *rates.decode, work.generate, setting);
  }
  if (rates.share) {
    text += formatted("memory  {:9.1f} GB/s      (decoding reads at {:.0f}% of it)\n",
                      *rates.read_gbps, 100 * *rates.share);
  }
  return text;
}

class BenchCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage = {
        .name = "bench",
        .summary = "Measure how fast a model reads a prompt and generates",
        .options = {model_.model_option(),
                    {"--prompt", &prompt_, "Tokens to read; 0 skips it (default: 512)", "N"},
                    {"--generate", &generate_, "Tokens to generate; 0 skips it (default: 64)", "N"},
                    {"--depth", &depth_, "Tokens in the cache before each (default: 0)", "N"},
                    {"--sequences", &sequences_, "Sequences at once (default: 1)", "N", 1, 4096},
                    {"--repetitions", &repetitions_,
                     "Runs after the warm-up, of which the median counts (default: 3)", "N", 1,
                     1000},
                    model_.lora_option(),
                    {"--json", &json_, "Print the result as JSON"}},
        .examples = {"sprat bench smollm2",
                     "sprat bench model.gguf --prompt 0 --depth 2048 --sequences 8 --json"},
    };
    add_options(usage.options, model_.engine_options());
    add_options(usage.options, algorithms_.options());
    return usage;
  }

  void run() override {
    const int64_t prompt = prompt_.value_or(512);
    const int64_t generate = generate_.value_or(64);
    const int64_t depth = depth_.value_or(0);
    const int64_t sequences = sequences_.value_or(1);

    if (prompt + generate == 0) throw UsageError("--prompt and --generate cannot both be 0");

    algorithms_.apply(model_.device());
    const Checkpoint checkpoint = model_.open();
    EngineOptions options = model_.engine();
    const int64_t length = depth + std::max(prompt, generate + 1);
    if (const int64_t context =
            options.context.value_or(describe_decoder(checkpoint.config()).context);
        length > context) {
      fail(Fault::argument,
           "this needs a context of {} tokens, not {}; lower --prompt, --generate or --depth",
           length, context);
    }
    options.context = options.context.value_or(length);
    options.cached_contexts = sequences;
    const Decoder decoder = model_.load(checkpoint, options);
    Device& device = decoder.placement().of_output();
    Engine engine(decoder, options);
    Workload workload(engine, sequences, depth);

    Rates rates = {.prefill = median_rate(device, workload, &Workload::prefill_rate, prompt),
                   .decode = median_rate(device, workload, &Workload::decode_rate, generate)};
    if (rates.decode && !decoder.placement().is_split(decoder.spec())) {
      // A step reads the weights once, and the cache of each sequence.
      const int64_t cached =
          decoder.spec().cache_bytes(options.cache_type_for(decoder.spec()), depth + generate / 2);
      const auto step_bytes = static_cast<double>(decoder.step_bytes() + sequences * cached);
      rates.read_gbps =
          (device.is_host() ? measure_read_bandwidth() : measure_copy_bandwidth(device)) / 1e9;
      rates.share =
          *rates.decode / static_cast<double>(sequences) * step_bytes / 1e9 / *rates.read_gbps;
    }
    const Work work = {prompt, generate, depth, sequences};
    print(json_ ? rates_json(rates, work, engine.evaluated_tokens(), device)
                : rates_text(rates, work));
  }

 private:
  std::optional<double> median_rate(const Device& device, Workload& workload,
                                    double (Workload::*measure)(int64_t), int64_t count) {
    if (count == 0) return std::nullopt;
    const bool decodes = measure == &Workload::decode_rate;
    // The warm-up. A GPU records a step when it comes for the second time.
    if (!device.is_host()) (workload.*measure)(count);
    (workload.*measure)(decodes ? 1 : count);
    algorithms_.forget_calls();
    std::vector<double> rates(repetitions_.value_or(3));
    for (double& rate : rates) rate = (workload.*measure)(count);
    algorithms_.explain(decodes ? "Decoding" : "Prefill");
    std::ranges::sort(rates);
    return (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2;
  }

  ModelArguments model_;
  AlgorithmArguments algorithms_;
  std::optional<int64_t> prompt_;
  std::optional<int64_t> generate_;
  std::optional<int64_t> depth_;
  std::optional<int64_t> sequences_;
  std::optional<int64_t> repetitions_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace sprat::cli
