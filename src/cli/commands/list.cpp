#include <algorithm>
#include <ctime>

#include "cli/command.h"
#include "cli/terminal.h"
#include "sprat/base/strings.h"
#include "sprat/io/hub/inventory.h"

namespace sprat::cli {
namespace {

std::string date_text(std::time_t time) {
  std::tm parts = {};
  if (time == 0 || localtime_r(&time, &parts) == nullptr) return "-";
  return formatted("{}-{:02}-{:02}", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
}

std::string weights_text(const hub::CachedRepository& repository) {
  hub::Names words = repository.models;
  if (repository.unfinished) words.emplace_back("(unfinished download)");
  return words.empty() ? "(none)" : join(words);
}

class List : public Command {
 public:
  Usage usage() override {
    return {.name = "list", .summary = "List the downloaded models", .examples = {"sprat list"}};
  }

  void run() override {
    const std::vector<hub::CachedRepository> repositories = hub::cached_repositories();
    if (repositories.empty()) {
      note("no models yet; try 'sprat pull smollm2'");
      return;
    }
    size_t width = 4;
    for (const auto& repository : repositories) width = std::max(width, repository.name.size());
    const auto row = [width](std::string_view name, std::string_view size, std::string_view date,
                             std::string_view weights) {
      return printable(formatted("{:{}}  {:>6}  {:10}  {}", name, width, size, date, weights));
    };
    print(styled(row("NAME", "SIZE", "MODIFIED", "WEIGHTS"), Style::bold, Stream::output) + "\n");
    for (const auto& repository : repositories) {
      print(row(repository.name, human_bytes(repository.bytes), date_text(repository.modified),
                weights_text(repository)) +
            "\n");
    }
  }
};

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<List>(); }

}  // namespace sprat::cli
