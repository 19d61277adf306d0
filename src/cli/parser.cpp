// The only file that includes CLI11, which is slow to compile.
#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/suggestion.h"
#include "cli/terminal.h"
#include "sprat/base/real_numbers.h"
#include "sprat/base/strings.h"
#include "sprat/sprat.h"

namespace sprat::cli {
namespace {

std::string usual_name(const Option& option) {
  return option.names.substr(option.names.rfind(',') + 1);
}

// CLI11's own conversion reads "010" as octal and lets NaN through a range check.
template <class Number>
Number parse_number(const Option& option, const std::string& text) {
  Number value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, status] = [&] {
    if constexpr (std::is_integral_v<Number>) {
      return std::from_chars(text.data(), end, value);
    } else {
      return read_real(text.data(), end, value);
    }
  }();
  const auto wide = static_cast<double>(value);
  if (status == std::errc() && stop == end && wide >= option.least && wide <= option.most) {
    return value;
  }
  throw CLI::ValidationError(
      formatted("{} takes a {}number from {} to {}, not '{}'", usual_name(option),
                std::is_integral_v<Number> ? "whole " : "", option.least, option.most, text));
}

void store(const Option& option, const std::string& text, std::optional<std::string>* target) {
  if (option.choices.empty()) {
    *target = text;
    return;
  }
  *target = CLI::detail::to_lower(text);
  if (std::ranges::find(option.choices, **target) == option.choices.end()) {
    throw CLI::ValidationError(
        formatted("{} takes one of {}, not '{}'", usual_name(option), join(option.choices), text));
  }
}

template <class Number>
void store(const Option& option, const std::string& text, std::optional<Number>* target) {
  *target = parse_number<Number>(option, text);
}

void store(const Option&, const std::string& text, std::vector<std::string>* target) {
  target->push_back(text);
}

void store(const Option&, const std::string&, bool* target) { *target = true; }

void add_option(CLI::App& app, const Option& option) {
  const auto store_all = [option](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      std::visit([&](auto* target) { store(option, text, target); }, option.target);
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.names, store_all, option.help);
  added->required(option.required);
  added->type_name(option.choices.empty() ? option.value_name : join(option.choices, "|"));
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  if (std::holds_alternative<bool*>(option.target)) added->expected(0)->disable_flag_override();
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (added->get_positional()) added->expected(1, -1)->allow_extra_args();
  }
}

std::string examples_text(const std::vector<std::string>& examples) {
  return examples.empty() ? "" : "Examples:\n  " + join(examples, "\n  ");
}

std::string help_advice(const Usage* usage) {
  if (usage == nullptr) return "see 'sprat --help'";
  return formatted("see 'sprat {} --help'", usage->words.value_or(usage->name));
}

std::string unknown_command(const std::string& typed, const std::vector<Usage>& usages) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const Usage& usage : usages) names.push_back(usage.name);
  const std::string likely = suggestion(typed, names);
  return formatted("there is no command '{}'; {}", typed,
                   likely.empty() ? help_advice(nullptr) : likely);
}

std::string unexpected_argument(const std::string& typed, const Usage& usage) {
  std::string advice;
  if (typed.starts_with('-')) {
    std::vector<std::string> flags = {"--help"};
    for (const Option& option : usage.options) {
      for (const std::string& name : split(option.names, ',')) flags.push_back(name);
    }
    advice = suggestion(typed.substr(0, typed.find('=')), flags);
    if (advice.empty()) advice = help_advice(&usage);
  } else if (std::ranges::any_of(usage.options, &Option::is_free_text)) {
    advice = "put text with spaces in quotes, or " + help_advice(&usage);
  } else {
    advice = formatted("{}, or follow: {}", help_advice(&usage), usage.examples.at(0));
  }
  return formatted("'{}' was not expected; {}", typed, advice);
}

// Null if there is nothing to run.
Command* parse_arguments(const Commands& commands, int count, const char* const* arguments) {
  CLI::App app("sprat runs language models on your own machine.", "sprat");
  app.set_version_flag("--version", formatted("sprat {}", version()), "Print the version");
  app.set_help_flag("-h,--help", "Print this help");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");

  Command* chosen = nullptr;
  std::vector<std::string> first_examples;
  std::vector<Usage> usages;
  for (const auto& command : commands) {
    const Usage& usage = usages.emplace_back(command->usage());
    CLI::App* subcommand = app.add_subcommand(usage.name, usage.summary);
    subcommand->group("Commands")->footer(examples_text(usage.examples));
    subcommand->callback([&chosen, &command] { chosen = command.get(); });
    for (const Option& option : usage.options) add_option(*subcommand, option);
    if (!usage.examples.empty()) first_examples.push_back(usage.examples.front());
  }
  app.footer(examples_text(first_examples));

  const auto named_usage = [&]() -> const Usage* {
    const auto used = app.get_subcommands();
    return used.empty() ? nullptr : &*std::ranges::find(usages, used[0]->get_name(), &Usage::name);
  };

  std::vector<const char*> words(arguments, arguments + count);
  if (count > 1 && std::string_view(words[1]) == "help") {
    words.erase(words.begin() + 1);
    words.push_back("--help");
  }
  try {
    app.parse(count, words.data());
  } catch (const CLI::CallForVersion& request) {
    print(formatted("{}\n", request.what()));
    return nullptr;
  } catch (const CLI::CallForHelp&) {
    chosen = nullptr;
  } catch (const CLI::ExtrasError&) {
    const std::string extra = app.remaining(true).front();
    const Usage* usage = named_usage();
    throw UsageError(usage != nullptr ? unexpected_argument(extra, *usage)
                                      : unknown_command(extra, usages));
  } catch (const CLI::ParseError& error) {
    throw UsageError(formatted("{}; {}", error.what(), help_advice(named_usage())));
  }
  if (chosen == nullptr) print(app.help());
  return chosen;
}

int report(std::string_view message, int status) {
  print_error(message);
  return status;
}

}  // namespace

int status_of(FunctionRef<void()> work) {
  try {
    work();
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report("out of memory; try a smaller model, --context or --batch", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}

int run_command_line(const Commands& commands, int count, const char* const* arguments) {
  reserve_standard_streams();
  return status_of([&] {
    if (Command* command = parse_arguments(commands, count, arguments)) command->run();
  });
}

}  // namespace sprat::cli
