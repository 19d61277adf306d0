// Writes completion scripts for bash, zsh and fish from what the commands say about themselves.
#include <cstdio>
#include <exception>

#include "cli/command.h"
#include "sprat/base/atomic_file.h"
#include "sprat/base/strings.h"
#include "sprat/io/hub/name.h"
#include "sprat/io/hub/paths.h"

namespace sprat::cli {
namespace {

using hub::Names;
using Usages = std::vector<Usage>;

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
bool is_flag(const Option& option) { return std::holds_alternative<bool*>(option.target); }

bool names_model(const Option& option) {
  return option.names == "MODEL" || option.value_name == "MODEL";
}

// A positional argument does not say what it takes, so it is offered files, as bash offers them.
bool takes_path(const Option& option) {
  return is_positional(option) || names_model(option) || option.value_name == "FILE" ||
         option.value_name == "DIR";
}

bool repeats(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.target);
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != special.npos) result += '\\';
    result += letter == '\n' ? ' ' : letter;
  }
  return result;
}

// All three shells read this form.
std::string quoted(std::string_view text) { return "'" + join(split(text, '\''), R"('\'')") + "'"; }

// A pipeline, good in all three shells, that prints the aliases and the downloaded repositories.
std::string model_lister() {
  Names names = {std::string(hub::builtin_name)};
  for (const hub::Alias& alias : hub::aliases()) names.emplace_back(alias.name);
  return formatted(R"(printf '%s\n' {}; sprat list 2>/dev/null | sed '1d; s/ .*//')",
                   join(names, " "));
}

// Bash has already cut words at colons and equals signs, so the line is split again.
constexpr std::string_view bash_function = R"(
_sprat() {
  local line=${COMP_LINE:0:COMP_POINT} words word option= position=0 candidates=
  local flags= valued= models_at=
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  local current=${words[${#words[@]} - 1]}
  _sprat_describe "${words[1]}"
  for word in "${words[@]:2:${#words[@]} > 3 ? ${#words[@]} - 3 : 0}"; do
    if [[ $option ]]; then option=
    elif [[ " $valued " == *" $word "* ]]; then option=$word
    elif [[ $word != -* ]]; then ((++position))
    fi
  done
  [[ -z $option && $current == --*=* ]] && option=${current%%=*} current=${current#*=}

  local files=()
  if ((${#words[@]} == 2)); then candidates=$(_sprat_commands)
  elif [[ $option ]]; then candidates=$(_sprat_choices "${words[1]}" "$option")
  elif [[ $current == -* ]]; then candidates="$flags $valued"
  elif candidates=$(_sprat_choices "${words[1]}" "$position"); [[ $candidates ]]; then :
  elif [[ $models_at == "$position" || $models_at == any ]]; then
    candidates=$(_sprat_models)
    [[ $current ]] && while IFS= read -r word; do files+=("$word"); done < <(
      compgen -f -- "$current")
  fi
  COMPREPLY=("${files[@]}")
  ((${#files[@]})) && compopt -o filenames 2>/dev/null
  local typed=
  [[ $current == *:* && $COMP_WORDBREAKS == *:* ]] && typed=${current%:*}:
  local IFS=$' \t\n'
  for word in $candidates; do
    [[ $word == "$current"* ]] && COMPREPLY+=("${word#"$typed"}")
  done
  return 0
}
complete -o default -F _sprat sprat
)";

std::string bash_script(const Usages& usages) {
  Names commands;
  std::string descriptions;
  std::string choices;
  for (const Usage& usage : usages) {
    Names flags;
    Names valued;
    std::string models_at;
    int position = 0;
    for (const Option& option : usage.options) {
      const auto offer_choices = [&](std::string_view place) {
        if (option.choices.empty()) return;
        choices += formatted("    '{} {}') echo {} ;;\n", usage.name, place,
                             quoted(join(option.choices, " ")));
      };
      if (is_positional(option)) {
        offer_choices(std::to_string(position));
        if (names_model(option)) models_at = repeats(option) ? "any" : std::to_string(position);
        ++position;
        continue;
      }
      for (const std::string& name : split(option.names, ',')) {
        (is_flag(option) ? flags : valued).push_back(name);
        offer_choices(name);
      }
    }
    commands.push_back(usage.name);
    descriptions += formatted("    {}) flags='{}' valued='{}' models_at={} ;;\n", usage.name,
                              join(flags, " "), join(valued, " "), models_at);
  }
  return formatted("_sprat_models() {{ {}; }}\n", model_lister()) +
         formatted("_sprat_commands() {{ echo {} --help --version; }}\n", join(commands, " ")) +
         formatted("_sprat_describe() {{\n  case $1 in\n{}  esac\n}}\n", descriptions) +
         formatted("_sprat_choices() {{\n  case \"$1 $2\" in\n{}  esac\n}}\n", choices) +
         std::string(bash_function);
}

Names zsh_specs(const Option& option) {
  const std::string action = !option.choices.empty() ? "(" + join(option.choices, " ") + ")"
                             : names_model(option)   ? "_sprat_models"
                             : takes_path(option)    ? "_files"
                                                     : " ";
  const std::string many = repeats(option) ? "*" : "";
  if (is_positional(option)) return {quoted(formatted("{}:{}:{}", many, option.names, action))};
  Names specs;
  for (const std::string& name : split(option.names, ',')) {
    const std::string help = "[" + escaped(option.help, "\\[]") + "]";
    specs.push_back(quoted(is_flag(option) ? name + help
                                           : formatted("{}{}{}{}: {}:{}", many, name,
                                                       name.starts_with("--") ? "=" : "+", help,
                                                       escaped(option.value_name, ":"), action)));
  }
  return specs;
}

std::string zsh_script(const Usages& usages) {
  Names commands;
  std::string cases;
  for (const Usage& usage : usages) {
    commands.push_back(quoted(usage.name + ":" + usage.summary));
    cases += formatted("  {}) _arguments -S", usage.name);
    for (const Option& option : usage.options) cases += " \\\n    " + join(zsh_specs(option), " ");
    cases += " ;;\n";
  }
  return formatted(R"(#compdef sprat
_sprat_models() {{
  compadd -- $({})
  _files
}}
if ((CURRENT == 2)); then
  local -a subcommands=(
    {})
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                   model_lister(), join(commands, "\n    "), cases);
}

std::string fish_option(const Option& option) {
  std::string values = takes_path(option) && option.choices.empty() ? " -F" : "";
  if (names_model(option)) values += " -a '(__sprat_models)'";
  if (!option.choices.empty()) values += " -a " + quoted(join(option.choices, " "));
  if (is_positional(option)) return values;
  std::string text;
  for (const std::string& name : split(option.names, ',')) {
    text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  }
  if (!is_flag(option)) text += takes_path(option) ? " -r" : " -x";
  return text + values + " -d " + quoted(escaped(option.help, "\\"));
}

std::string fish_script(const Usages& usages) {
  std::string script =
      formatted("function __sprat_models\n    {}\nend\ncomplete -c sprat -f\n", model_lister());
  for (const Usage& usage : usages) {
    script += formatted("complete -c sprat -n __fish_use_subcommand -a {} -d {}\n", usage.name,
                        quoted(escaped(usage.summary, "\\")));
    for (const Option& option : usage.options) {
      script += formatted("complete -c sprat -n '__fish_seen_subcommand_from {}'{}\n", usage.name,
                          fish_option(option));
    }
  }
  return script;
}

void write_scripts(const char* bash_path, const char* zsh_path, const char* fish_path) {
  const Commands commands = all_commands();
  bool help = false;
  Usages usages;
  for (const auto& command : commands) {
    usages.push_back(command->usage());
    usages.back().options.push_back({"-h,--help", &help, "Print this help"});
  }
  write_atomically(bash_path, bash_script(usages));
  write_atomically(zsh_path, zsh_script(usages));
  write_atomically(fish_path, fish_script(usages));
}

}  // namespace
}  // namespace sprat::cli

int main(int count, char** arguments) {
  try {
    if (count == 4) {
      sprat::cli::write_scripts(arguments[1], arguments[2], arguments[3]);
      return 0;
    }
    std::fputs("usage: completion_writer BASH-FILE ZSH-FILE FISH-FILE\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "completion_writer: %s\n", error.what());
  }
  return 1;
}
