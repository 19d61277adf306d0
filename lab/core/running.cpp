#include "lab/core/running.h"

#include <algorithm>

#include "cli/terminal.h"
#include "lab/core/data_sets.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"

namespace sprat::lab {
namespace {

// Returns what is lacking, or nothing if `settings` is now complete.
std::optional<std::string> complete(const Experiment& experiment, Settings& settings) {
  for (const Parameter& parameter : experiment.parameters) {
    double& value = settings.parameters.emplace(parameter.name, parameter.initial).first->second;
    value = std::clamp(value, parameter.least, parameter.most);
  }
  const bool is_free = settings.requested_device == "auto";
  const Device& device = open_device(
      is_free && experiment.devices == Devices::cpu ? "cpu" : settings.requested_device);
  settings.device = device.name();
  if (experiment.devices == Devices::cpu && !device.is_host()) return "it runs only on the CPU";
  if (experiment.devices == Devices::gpu && device.is_host()) {
    return "it needs a GPU; give --device, as 'sprat devices' lists them, or --device emulated";
  }
  if (experiment.data.empty() || !settings.data.empty()) return {};
  settings.data = fetched_data_set(experiment.data).value_or("");
  if (!settings.data.empty() || !experiment.evidence_without_data.empty()) return {};
  return formatted("it needs data; give --data, or run 'sprat lab data {}'", experiment.data);
}

// The experiment's own folder within --data, if there is one.
std::optional<std::string> inner_data(const Experiment& experiment, const Settings& asked) {
  if (asked.data.empty() || experiment.data.empty()) return {};
  const std::string inner = asked.data + "/" + experiment.data;
  return is_folder(inner) ? std::optional(inner) : std::nullopt;
}

}  // namespace

bool run_one(const Experiment& experiment, const Settings& asked, Audience& audience) {
  Settings settings = asked;
  // The folder that suits `all` suits each of its experiments.
  settings.data = inner_data(experiment, asked).value_or(asked.data);
  if (const auto lack = complete(experiment, settings)) {
    fail(Fault::argument, "cannot run {}: {}", experiment.name, *lack);
  }
  return Run::perform(experiment, settings, audience);
}

Words run_several(bool only_quick, const Settings& asked, Audience& audience) {
  if (!asked.data.empty() && !is_folder(asked.data)) {
    fail(Fault::file, "--data {} is not a folder", asked.data);
  }
  Words failed;
  Words skipped;
  int64_t tried = 0;
  for (const Experiment& experiment : experiments()) {
    if (only_quick && !experiment.is_quick) continue;
    Settings settings = asked;
    settings.data = inner_data(experiment, asked).value_or("");
    if (const auto lack = complete(experiment, settings)) {
      audience.skip(experiment, *lack);
      skipped.push_back(experiment.name);
      continue;
    }
    ++tried;
    try {
      if (!Run::perform(experiment, settings, audience)) failed.push_back(experiment.name);
    } catch (const Error& error) {
      audience.fail(experiment, error.what());
      failed.push_back(experiment.name);
    }
  }
  cli::note(formatted("{} of {} passed{}{}", tried - std::ssize(failed), tried,
                      skipped.empty() ? "" : "; skipped ", join(skipped)));
  return failed;
}

}  // namespace sprat::lab
