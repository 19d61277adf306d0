#include "sprat/backends/backend.h"
#include "sprat/backends/gpu/algorithms/algorithms.h"

/// Written by the build, once the library has been linked.
extern const char* const linked_build_id;

namespace sprat::gpu {
namespace {

Survey survey_cards() {
  Drivers drivers = find_drivers();
  Survey survey = {.kind = device_kind, .problem = drivers.problem};
  for (auto& driver : drivers.cards) survey.devices.push_back(new GpuDevice(std::move(driver)));
  return survey;
}

}  // namespace
}  // namespace sprat::gpu

const sprat::Backend* sprat_backend() {
  static const sprat::Backend backend = {linked_build_id, sprat::gpu::survey_cards,
                                         sprat::gpu::all_algorithms};
  return &backend;
}
