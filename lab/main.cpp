// The program that `sprat lab` becomes. Its arguments still begin with "lab".
#include <algorithm>

#include "cli/lab_command.h"
#include "cli/parser.h"
#include "cli/terminal.h"
#include "lab/core/data_sets.h"
#include "lab/core/drawing.h"
#include "lab/core/running.h"
#include "lab/web/serving.h"
#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

using cli::UsageError;

class Lab final : public cli::LabCommand {
 public:
  /// An experiment that follows the word "run" brings its own flags.
  explicit Lab(std::span<char*> words) {
    for (auto word = std::ranges::find(words, std::string_view("run")); word != words.end();
         ++word) {
      if (named_ == nullptr) named_ = find_experiment(*word);
    }
  }

  cli::Usage usage() override {
    cli::Usage all = LabCommand::usage();
    if (named_ == nullptr) return all;
    all.summary = named_->question;
    all.words = "lab run " + named_->name;
    all.examples = {"sprat " + *all.words};
    std::erase_if(all.options, [](const auto& each) { return each.names.starts_with("--steps"); });
    for (const Parameter& parameter : named_->parameters) {
      cli::Option& option = all.options.emplace_back(
          cli::Option{.names = (parameter.name == "steps" ? "--epochs,--" : "--") + parameter.name,
                      .help = formatted("{} (default: {:g})", parameter.meaning, parameter.initial),
                      .value_name = "N",
                      .least = parameter.least,
                      .most = parameter.most});
      if (parameter.kind == Parameter::Kind::integer) {
        option.target = &integers_[parameter.name];
      } else {
        option.target = &numbers_[parameter.name];
      }
    }
    for (const TextOption& option : named_->options) {
      all.options.push_back({"--" + option.name, &texts_[option.name], option.meaning, "TEXT"});
    }
    return all;
  }

  void run() override {
    if (!action_) return serve();
    if (port_) throw UsageError("--port is for the page, which 'sprat lab' alone serves");
    if (threads_) set_thread_count(static_cast<int>(*threads_));
    if (action_ == "list") return list();
    if (action_ == "run") return run_experiments();
    if (!name_) throw UsageError("say which data to fetch: mnist or speech-commands");
    cli::print(fetch_data_set(*name_) + "\n");
  }

 private:
  void serve() const {
    if (seed_ || steps_ || format_ || json_) {
      throw UsageError("the page takes only --port, --device, --data and --threads");
    }
    PageOptions options = {.device = device_.value_or(environment("SPRAT_DEVICE").value_or("")),
                           .data = data_.value_or(""),
                           .threads = threads_};
    if (port_) options.port = static_cast<int>(*port_);
    serve_page(options);
  }

  void list() const {
    if (seed_ || steps_ || format_) throw UsageError("the list takes only a topic, or --json");
    if (json_ && name_) throw UsageError("--json lists every experiment, and takes no topic");
    if (json_) return cli::print(experiments_json() + "\n");
    Table table;
    Words topics;
    for (const Experiment& experiment : experiments()) {
      if (topics.empty() || topics.back() != experiment.topic) topics.push_back(experiment.topic);
      if (name_ && experiment.topic != *name_) continue;
      const bool opens_topic = experiment.topic != table.title;
      table.title = experiment.topic;
      table.rows.push_back({opens_topic ? table.title : "", experiment.name, experiment.question});
    }
    if (table.rows.empty()) {
      throw UsageError(
          formatted("there is no topic '{}'; there are '{}'", *name_, join(topics, "', '")));
    }
    table.title = "Run one with 'sprat lab run NAME', or see them all with 'sprat lab'.\n";
    cli::print(drawn(table));
  }

  Settings asked() const {
    const std::string device = device_.value_or(environment("SPRAT_DEVICE").value_or("auto"));
    Settings settings = {.requested_device = device, .data = data_.value_or("")};
    if (seed_) settings.seed = *seed_;
    if (steps_) settings.parameters["steps"] = static_cast<double>(*steps_);
    for (const auto& [name, value] : integers_) {
      if (value) settings.parameters[name] = static_cast<double>(*value);
    }
    for (const auto& [name, value] : numbers_) {
      if (value) settings.parameters[name] = *value;
    }
    for (const auto& [name, value] : texts_) {
      if (value) settings.options[name] = *value;
    }
    return settings;
  }

  void run_experiments() const {
    if (!name_) throw UsageError("say which to run: a name from 'sprat lab list', quick or all");
    if (json_) throw UsageError("--json is for the list; a run takes --format ndjson");
    const auto audience = format_ == "ndjson" ? event_audience() : human_audience();
    Words failed;
    if (name_ == "quick" || name_ == "all") {
      failed = run_several(name_ == "quick", asked(), *audience);
    } else if (named_ == nullptr || named_->name != *name_) {
      throw UsageError(formatted("there is no experiment '{}'; see 'sprat lab list'", *name_));
    } else if (!run_one(*named_, asked(), *audience)) {
      failed = {*name_};
    }
    if (!failed.empty()) fail(Fault::numeric, "the evidence failed in {}", join(failed));
  }

  const Experiment* named_ = nullptr;
  std::map<std::string, std::optional<int64_t>> integers_;
  std::map<std::string, std::optional<double>> numbers_;
  std::map<std::string, std::optional<std::string>> texts_;
};

}  // namespace
}  // namespace sprat::lab

int main(int count, char** arguments) {
  sprat::cli::Commands commands;
  commands.push_back(std::make_unique<sprat::lab::Lab>(std::span(arguments, count)));
  return sprat::cli::run_command_line(commands, count, arguments);
}
