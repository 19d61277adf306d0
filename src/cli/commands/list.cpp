#include <algorithm>
#include <ctime>

#include "cli/command.h"
#include "cli/terminal.h"
#include "sprat/base/folders.h"
#include "sprat/base/strings.h"
#include "sprat/io/hub/inventory.h"
#include "sprat/io/weight_cache.h"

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

std::string weights_text(const weight_cache::Entry& entry,
                         const std::vector<hub::CachedRepository>& repositories) {
  std::string model = entry.header.model;
  for (const auto& repository : repositories) {
    if (model.starts_with(hub::real_folder_of(repository.name))) model = repository.name;
  }
  std::string text = model.empty() ? "mapped" : "mapped from " + model;
  if (entry.state != weight_cache::State::sound) text += formatted(" ({})", describe(entry.state));
  return text;
}

class List : public Command {
 public:
  Usage usage() override {
    return {.name = "list",
            .summary = "List the downloaded models and mapped weights",
            .examples = {"sprat list"}};
  }

  void run() override {
    const std::vector<hub::CachedRepository> repositories = hub::cached_repositories();
    const std::vector<weight_cache::Entry> mapped = weight_cache::entries();
    if (repositories.empty() && mapped.empty()) {
      note("no models yet; try 'sprat pull smollm2'");
      return;
    }
    size_t width = 4;
    for (const auto& repository : repositories) width = std::max(width, repository.name.size());
    for (const auto& entry : mapped) width = std::max(width, base_name(entry.path).size());
    const auto row = [width](std::string_view name, std::string_view size, std::string_view date,
                             std::string_view weights) {
      return printable(formatted("{:{}}  {:>6}  {:10}  {}", name, width, size, date, weights));
    };
    print_heading(row("NAME", "SIZE", "MODIFIED", "WEIGHTS"));
    for (const auto& repository : repositories) {
      print(row(repository.name, human_bytes(repository.bytes), date_text(repository.modified),
                weights_text(repository)) +
            "\n");
    }
    for (const auto& entry : mapped) {
      print(row(base_name(entry.path), human_bytes(entry.bytes), date_text(entry.modified),
                weights_text(entry, repositories)) +
            "\n");
    }
  }
};

}  // namespace

std::unique_ptr<Command> make_list_command() { return std::make_unique<List>(); }

}  // namespace sprat::cli
