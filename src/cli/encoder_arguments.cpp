#include "cli/encoder_arguments.h"

#include <algorithm>

#include "cli/locate.h"
#include "cli/model_arguments.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/base/utf8.h"

namespace sprat::cli {
namespace {

// Prepares a line that has failed once more, to learn whether --truncate would help.
[[noreturn]] void refuse_line(size_t index, std::string_view line, const Error& error,
                              EncoderArguments::Prepare prepare) {
  std::string_view advice = "; shorten it, or give --truncate";
  try {
    prepare(line, Overflow::truncate);
  } catch (const Error&) {
    advice = "";
  }
  fail(error.fault(), "line {}: {}{}", index + 1, error.what(), advice);
}

}  // namespace

Option EncoderArguments::model_option() { return cli::model_option(&model_); }

std::vector<Option> EncoderArguments::options() {
  std::vector<Option> all = {
      {"--truncate", &truncate_, "Cut a text that is over the model's limit (default: refuse it)"},
      quant_option(&quant_, "none"),
      threads_option(&threads_),
      device_.device_option()};
  add_options(all, algorithms_.options());
  return all;
}

Checkpoint EncoderArguments::open(void (*expect)(const EncoderSpec&, const std::string& name)) {
  algorithms_.apply(device_);
  use_threads(threads_);
  LocateOptions options = showing_progress(Needs::weights);
  options.check_config = [&](const std::string& folder, const std::string& name) {
    expect(describe_encoder_folder(folder, name).spec, *model_);
  };
  options.check_gguf = [](const std::string& header, const std::string& name) {
    const GgufFile file(header, FileExtent::header);
    expect_encoder_family(file.at("general.architecture").text(), name);
  };
  Checkpoint checkpoint(sprat::locate_model(*model_, options));
  since_open_ = {};
  return checkpoint;
}

Device& EncoderArguments::device(const Checkpoint& checkpoint) const {
  return device_.open_for(checkpoint.location().name,
                          [&] { return encoder_gpu_bytes(checkpoint, mix()); });
}

void EncoderArguments::report_load(const Checkpoint& checkpoint, const TextEncoder& encoder,
                                   std::string_view result) const {
  for (const std::string& warning : encoder.tokenizer().warnings()) note(warning);
  const WeightSummary& weights = encoder.weights();
  note(formatted("Loaded {} in {:.2f} s: {} parameters in {}; {}; up to {} tokens; {}",
                 checkpoint.location().name, since_open_.seconds(),
                 parameter_count(weights.parameters), format_names(weights.formats), result,
                 encoder.settings().limit, describe_device(encoder.device())));
  note_unused_quant(checkpoint, quant_);
  if (is_terminal(Stream::input)) note("Type a text on each line, and then Ctrl-D");
}

std::vector<TypedTokens> EncoderArguments::prepare_lines(std::span<const std::string_view> lines,
                                                         Prepare prepare) const {
  std::vector<TextEncoder::Prepared> prepared(lines.size());
  std::vector<std::optional<Error>> errors(lines.size());
  parallel_for(std::ssize(lines), [&](int64_t i) {
    try {
      prepared[i] = prepare(lines[i], truncate_ ? Overflow::truncate : Overflow::refuse);
    } catch (const Error& error) {
      errors[i] = error;
    }
  });
  std::vector<TypedTokens> inputs;
  int64_t cut = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (errors[i]) refuse_line(i, lines[i], *errors[i], prepare);
    if (prepared[i].dropped > 0) ++cut;
    inputs.push_back(std::move(prepared[i].input));
  }
  if (cut > 0) note(formatted("Cut {} to the model's limit", counted(cut, "line")));
  return inputs;
}

void EncoderArguments::answer_lines(Prepare prepare, Evaluate evaluate) {
  const std::string bytes = read_input();
  const Stopwatch stopwatch;
  const std::vector<TypedTokens> inputs =
      prepare_lines(lines_of(utf8_text(bytes, "standard input")), prepare);

  // Results are printed as they come, in pieces that are enough to keep every thread busy.
  const int64_t piece_tokens = int64_t{32768} * thread_count();
  int64_t tokens = 0;
  for (size_t first = 0, end = 0; first < inputs.size(); first = end) {
    for (const int64_t goal = tokens + piece_tokens; end < inputs.size() && tokens < goal; ++end) {
      tokens += std::ssize(inputs[end].tokens);
    }
    print(evaluate(std::span(inputs).subspan(first, end - first)));
  }
  note(formatted("{} of {} in {:.3f} s", counted(std::ssize(inputs), "text"),
                 counted(tokens, "token"), stopwatch.seconds()));
  algorithms_.explain("The encoder");
}

std::string embedding_summary(const SentenceSettings& settings) {
  std::vector<std::string_view> names;
  names.reserve(settings.poolings.size());
  for (const Pooling pooling : settings.poolings) names.push_back(name_of(pooling));
  return formatted("{} dimensions by {} pooling, {}normalised", settings.dimensions,
                   join(names, " and "), settings.normalises ? "" : "not ");
}

}  // namespace sprat::cli
