#include "sprat/api/module.h"

#include <set>

#include "sprat/api/arguments.h"
#include "sprat/backends/builtins.h"
#include "sprat/base/error.h"
#include "sprat/ops/gradients/history.h"
#include "sprat/sprat.h"

namespace sprat::nn {
namespace {

// The members that are tensors, under their full names, in PyTorch's order.
void add_tensors(Module& module, const std::string& prefix, Members& all) {
  const Members members = module.members();
  for (const Member& member : members) {
    if (member.tensor == nullptr || !member.tensor->defined()) continue;
    all.emplace_back(member).name = prefix + member.name;
  }
  for (const Member& member : members) {
    for (size_t i = 0; i < member.modules.size(); ++i) {
      add_tensors(*member.modules[i], prefix + member.inner_prefix(i), all);
    }
  }
}

Members tensors_of(const Module& module) {
  Members all;
  add_tensors(const_cast<Module&>(module), "", all);
  return all;
}

// Equal for tensors that are tied.
std::string identity_of(const Tensor& tensor) {
  std::string identity =
      formatted("{} {} {}", tensor.device_name(),
                static_cast<const void*>(tensor.data<std::byte>()), tensor.shape().text());
  for (size_t i = 0; i < tensor.shape().rank(); ++i) identity += formatted(" {}", tensor.stride(i));
  return identity;
}

void expect_same_names(const Members& members, const StateDict& state) {
  std::set<std::string> names;
  std::set<std::string> loaded;
  for (const Member& member : members) {
    names.insert(member.name);
    if (state.contains(member.name)) loaded.insert(identity_of(*member.tensor));
  }
  for (const Member& member : members) {
    if (loaded.contains(identity_of(*member.tensor))) continue;
    fail(Fault::argument, "load_state_dict: '{}' is missing", member.name);
  }
  for (const auto& [name, value] : state) {
    if (!names.contains(name)) fail(Fault::argument, "load_state_dict: '{}' is unexpected", name);
  }
}

}  // namespace

std::vector<Tensor> Module::parameters() const {
  std::vector<Tensor> all;
  for (const auto& [name, parameter] : named_parameters()) all.push_back(parameter);
  return all;
}

std::vector<std::pair<std::string, Tensor>> Module::named_parameters() const {
  std::vector<std::pair<std::string, Tensor>> all;
  std::set<std::string> seen;
  for (const Member& member : tensors_of(*this)) {
    if (!member.trained || !seen.insert(identity_of(*member.tensor)).second) continue;
    all.emplace_back(member.name, *member.tensor);
  }
  return all;
}

void Module::zero_grad() const {
  for (const Tensor& parameter : parameters()) parameter.set_grad({});
}

StateDict Module::state_dict() const {
  const NoGrad paused;
  StateDict state;
  for (const Member& member : tensors_of(*this)) {
    if (state.emplace(member.name, member.tensor->detach()).second) continue;
    fail(Fault::argument, "state_dict: two tensors are named '{}'", member.name);
  }
  return state;
}

void Module::load_state_dict(const StateDict& state, bool strict) {
  const NoGrad paused;
  const Members members = tensors_of(*this);
  if (strict) expect_same_names(members, state);
  // Through copies, since the values may be the module's own.
  std::vector<std::pair<Tensor, Tensor>> writes;
  for (const auto& member : members) {
    const auto given = state.find(member.name);
    if (given == state.end()) continue;
    const Tensor& target = *member.tensor;
    if (checked(given->second).shape() != target.shape()) {
      fail(Fault::argument, "load_state_dict: '{}' should be {}, not {}", member.name,
           target.shape().text(), given->second.shape().text());
    }
    writes.emplace_back(given->second.to(target.type()).clone().on(target.device()), target);
  }
  for (const auto& [value, target] : writes) copy(value, target);
}

void Module::to(std::string_view device) {
  const NoGrad paused;
  Device& place = open_device(device);
  // All are moved before any is replaced, so a device that fills up leaves the module as it was.
  std::map<std::string, Tensor> moved;
  std::vector<std::pair<Tensor*, Tensor>> changes;
  for (const Member& member : tensors_of(*this)) {
    const Tensor& old = *member.tensor;
    if (&old.device() == &place) continue;
    Tensor& fresh = moved[identity_of(old)];
    if (!fresh.defined()) {
      fresh = old.on(place);
      if (History::is_leaf(old)) fresh.requires_grad_().requires_grad_(old.requires_grad());
    }
    changes.emplace_back(member.tensor, fresh);
  }
  for (const auto& [target, fresh] : changes) *target = fresh;
}

void Module::train(bool on) {
  training_ = on;
  for (const Member& member : members()) {
    for (Module* inner : member.modules) inner->train(on);
  }
}

}  // namespace sprat::nn
