#include <algorithm>
#include <set>

#include "cli/ops/actions.h"
#include "cli/ops/columns.h"
#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/trials/tuner.h"

namespace sprat::cli {
namespace {

// Speculation asks for the logits of several tokens at once, and a prompt for those of one.
constexpr int64_t most_guessed_tokens = 16;

void tune_and_store(const Algorithms& algorithms, FunctionRef<void(Tuner&)> work) {
  constexpr std::string_view row = "{}{:>8}  {:>7}  {}";
  const NameColumns names(algorithms);
  bool begun = false;
  Tuner tuner([&](const Example& example, const Tuner::Finding& found) {
    if (!begun) print_heading(formatted(row, names.heading(), "TIME", "SPEEDUP", "CASE"));
    begun = true;
    print(formatted(row, names.of(*found.algorithm), duration_text(found.seconds),
                    formatted("{:.2f}", found.preferred_seconds / found.seconds), example.text()) +
          "\n");
  });
  work(tuner);
  if (tuner.found().empty()) {
    return note("Nothing to tune: no call has a second algorithm that gives the same bits");
  }
  note(formatted("Stored {} choices in {}", tuner.found().size(),
                 store_tuning(cpu_instruction_set(), tuner.found())));
}

// A step of each size that the tuning cache tells apart, up to a whole batch.
void take_steps(const Decoder& decoder, EngineOptions options) {
  const int64_t most = std::min(options.batch_for(decoder.placement()), decoder.spec().context);
  options.context = most;
  Engine engine(decoder, options);
  for (int64_t size = 1; size < 2 * most; size *= 2) {
    std::vector<Token> tokens(std::min(size, most));
    for (int64_t i = 0; Token & token : tokens) {
      token = static_cast<Token>(++i * 7919 % engine.vocabulary());
    }
    Sequence sequence(engine);
    sequence.append(tokens, size <= most_guessed_tokens ? std::ssize(tokens) : 1);
    engine.run();
  }
}

}  // namespace

void tune_benchmarks(const Algorithms& algorithms, Device& device) {
  std::set<std::string> with_twins;
  for (const Algorithm* algorithm : algorithms) {
    const auto twin = [&](const Algorithm* other) { return other->has_bits_of(*algorithm); };
    if (std::ranges::count_if(algorithms, twin) > 1) with_twins.insert(algorithm->op);
  }
  tune_and_store(algorithms, [&](Tuner& tuner) {
    for (const std::string& op : with_twins) {
      // Of the cases that share an entry, the first is timed.
      Examples cases = benchmarks_of(op);
      std::ranges::stable_sort(cases, std::greater(), &Example::flops);
      for (const Example& example : cases) tuner.tune(example.on(device));
    }
  });
}

void tune_model(const ModelArguments& model) {
  const Decoder decoder = model.load(model.open(), model.engine());
  tune_and_store(registry().algorithms(), [&](Tuner& tuner) {
    tuner.tune_calls_of([&] { take_steps(decoder, model.engine()); });
  });
}

}  // namespace sprat::cli
