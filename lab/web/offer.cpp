#include "lab/web/offer.h"

#include <sys/utsname.h>

#include <algorithm>

#include "lab/core/audience.h"
#include "lab/core/data_sets.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/base/folders.h"

namespace sprat::lab {
namespace {

using server::Body;
using server::Field;
using server::Refusal;

const Parameter seed_control = {
    "seed", "Seed", Parameter::Kind::integer, static_cast<double>(Settings().seed), 0, UINT32_MAX};

std::string flag_for(const Experiment& experiment, const std::string& name, const Field& value) {
  std::vector<Parameter> known = experiment.parameters;
  known.push_back(seed_control);
  const auto found = std::ranges::find(known, name, &Parameter::name);
  if (found == known.end()) value.refuse("is not a parameter of " + experiment.name);
  if (found->kind == Parameter::Kind::number) {
    return formatted("--{}={}", name, value.number(found->least, found->most));
  }
  return formatted("--{}={}", name,
                   value.integer(std::llround(found->least), std::llround(found->most)));
}

std::vector<std::string> flags_for(const Experiment& experiment, const Field& parameters) {
  std::vector<std::string> flags;
  if (!parameters.present()) return flags;
  try {
    for (const auto& member : parameters.object().items()) {
      flags.push_back(flag_for(experiment, member.key(), parameters[member.key()]));
    }
  } catch (Refusal& refusal) {
    refusal.code = "invalid_parameters";
    throw;
  }
  return flags;
}

}  // namespace

Offer::Offer(PageOptions options) : options_(std::move(options)) {
  if (!options_.data.empty() && !is_folder(options_.data)) {
    fail(Fault::file, "--data {} is not a folder", options_.data);
  }
  for (const DeviceKind kind : gpu_kinds) {
    for (const Device* device : survey(kind).devices) backends_.emplace_back(device->name());
  }
  if (options_.device.empty()) return;
  const std::string preferred(open_device(options_.device).name());
  std::erase(backends_, preferred);
  backends_.insert(backends_.begin(), preferred);
}

std::vector<std::string> Offer::backends_of(const Experiment& experiment) const {
  if (experiment.devices == Devices::cpu) return {"cpu"};
  std::vector<std::string> names = backends_;
  if (experiment.devices == Devices::gpu) std::erase(names, "cpu");
  return names;
}

std::optional<std::string> Offer::folder_of(const Experiment& experiment) const {
  if (experiment.data.empty()) return std::nullopt;
  const std::string given = options_.data + "/" + experiment.data;
  return !options_.data.empty() && is_folder(given) ? given : fetched_data_set(experiment.data);
}

Body Offer::capabilities() const {
  utsname system = {};
  uname(&system);
  return {{"platform", formatted("{} {}", system.sysname, system.machine)},
          {"backends", backends_},
          {"cloud_enabled", false}};
}

Body Offer::declarations() const {
  Body all = Body::parse(experiments_json());
  for (Body& declared : all) {
    const Experiment& experiment = *find_experiment(declared["name"].get<std::string>());
    declared["parameters"].push_back({{"name", seed_control.name},
                                      {"label", seed_control.meaning},
                                      {"kind", "integer"},
                                      {"default", Settings().seed},
                                      {"min", 0},
                                      {"max", UINT32_MAX},
                                      {"step", 1}});
    declared["backends"] = backends_of(experiment);
    if (folder_of(experiment)) {  // real data may have conditions of its own
      declared["evidence"].clear();
      for (const Condition& each : experiment.evidence) {
        declared["evidence"].push_back({{"name", each.name}, {"demand", each.demand()}});
      }
    }
    declared["lack"] = nullptr;
    if (declared["backends"].empty()) {
      declared["lack"] = "It needs a GPU. Without one, start the lab with --device emulated.";
    } else if (!declared["data"].is_null() && !folder_of(experiment)) {
      declared["lack"] =
          formatted("It needs data. {} the lab with --data DIR, where DIR holds a folder {}.",
                    can_fetch(experiment.data)
                        ? formatted("Run 'sprat lab data {}', or start", experiment.data)
                        : "Start",
                    experiment.data);
    }
  }
  return all;
}

Offer::Order Offer::read(std::string_view text) const {
  const Body body = server::parse_body(text);
  const Field request(body);
  const std::string& name = request["experiment"].text();
  const std::string backend = request["backend"].text_or("auto");
  const Field parameters = request["parameters"];
  request.expect_all_read();

  const Experiment* experiment = find_experiment(name);
  if (experiment == nullptr) {
    throw Refusal(404, formatted("there is no experiment '{}'", name), "experiment",
                  "unknown_experiment");
  }
  Order order = {experiment->name, flags_for(*experiment, parameters)};
  const std::vector<std::string> backends = backends_of(*experiment);
  if (backends.empty() || (backend != "auto" && std::ranges::count(backends, backend) == 0)) {
    throw Refusal(400,
                  backends.empty()
                      ? name + " needs a GPU, and there is none"
                      : formatted("{} runs on {}, not '{}'", name, join(backends), backend),
                  "backend", "unsupported_backend");
  }
  order.flags.push_back("--device=" + (backend == "auto" ? backends.front() : backend));
  if (const auto folder = folder_of(*experiment)) order.flags.push_back("--data=" + *folder);
  if (options_.threads) order.flags.push_back(formatted("--threads={}", *options_.threads));
  return order;
}

}  // namespace sprat::lab
