#include <algorithm>

#include "cli/command.h"
#include "cli/terminal.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::cli {
namespace {

// A device, or a kind that lacks one. It can be used if there is no problem.
struct DeviceRow {
  std::string name;
  std::string description;
  int64_t free_bytes = 0;
  std::string problem;
};

void add_device_rows(DeviceKind kind, std::vector<DeviceRow>& rows) {
  const Survey& found = survey(kind);
  if (!found.problem.empty()) {
    rows.push_back({.name = std::string(name_of(kind)), .problem = found.problem});
  }
  for (const Device* device : found.devices) {
    DeviceRow& row =
        rows.emplace_back(DeviceRow{std::string(device->name()), device->description()});
    try {
      row.free_bytes = device->free_bytes();
    } catch (const Error& error) {
      row.problem = error.what();
    }
  }
}

std::string devices_json(const std::vector<DeviceRow>& rows) {
  const auto text = [](const std::string& value) {
    return value.empty() ? "null" : json_quote(value);
  };
  std::vector<std::string> objects;
  objects.reserve(rows.size());
  for (const auto& [name, description, free_bytes, problem] : rows) {
    objects.push_back(formatted(
        R"({{"name": {}, "description": {}, "free_bytes": {}, "problem": {}}})", text(name),
        text(description), problem.empty() ? std::to_string(free_bytes) : "null", text(problem)));
  }
  return formatted("[\n  {}\n]\n", join(objects, ",\n  "));
}

void print_devices(const std::vector<DeviceRow>& rows) {
  constexpr std::string_view columns = "{:{}}  {:>8}  {}";
  size_t width = 6;
  for (const DeviceRow& row : rows) width = std::max(width, row.name.size());
  print_heading(formatted(columns, "DEVICE", width, "FREE", "DESCRIPTION"));
  for (const auto& [name, description, free_bytes, problem] : rows) {
    const std::string remark =
        problem.empty() ? description
                        : formatted("{}: {}", description.empty() ? "none" : description, problem);
    print(formatted(columns, name, width, problem.empty() ? human_bytes(free_bytes) : "-",
                    printable(remark)) +
          "\n");
  }
}

class DevicesCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "devices",
            .summary = "List the devices that --device can name, and why any kind is missing",
            .options = {{"--json", &json_, "Print JSON"}},
            .examples = {"sprat devices"}};
  }

  void run() override {
    std::vector<DeviceRow> rows;
    add_device_rows(DeviceKind::cpu, rows);
    for (const DeviceKind kind : gpu_kinds) add_device_rows(kind, rows);
    if (json_) return print(devices_json(rows));
    print_devices(rows);
  }

 private:
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace sprat::cli
