// Public, through sprat/sprat.h. A module is a value that names its tensors and inner modules:
//
//     struct Net : nn::Layer {
//       nn::Linear hidden{2, 16};
//       nn::Linear out{16, 1};
//
//       nn::Members members() override { return {{"hidden", hidden}, {"out", out}}; }
//       Tensor forward(const Tensor& x) const override { return out(relu(hidden(x))); }
//     };
//
// A copy shares its tensors with the original. To tie two weights, assign one to the other.
#pragma once

#include <concepts>
#include <map>
#include <string>

#include "sprat/tensor/tensor.h"

namespace sprat {

using StateDict = std::map<std::string, Tensor>;

/// A safetensors file, which appears whole or not at all.
void save_file(const StateDict& tensors, const std::string& path);
/// Its tensors, on the CPU. 64-bit types become 32-bit ones, and booleans become masks.
StateDict load_file(const std::string& path);

namespace nn {

class Module;

/// A name for a part of a module.
struct Member {
  /// A parameter, on which requires_grad_() has been called. If undefined, it is left out.
  Member(std::string called, Tensor& parameter) : name(std::move(called)), tensor(&parameter) {}
  Member(std::string called, Module& inner) : name(std::move(called)), modules{&inner} {}
  /// They are named "NAME.0", "NAME.1" and so on.
  template <std::derived_from<Module> Inner>
  Member(std::string called, std::vector<Inner>& list) : name(std::move(called)), numbered(true) {
    for (Module& inner : list) modules.push_back(&inner);
  }

  /// A tensor that is saved and moved with the parameters, but not trained.
  static Member buffer(std::string called, Tensor& kept) {
    Member member(std::move(called), kept);
    member.trained = false;
    return member;
  }

  // The rest is internal.

  /// What comes before the names in one of its modules, such as "layers.0.".
  std::string inner_prefix(size_t index) const {
    return name + (numbered ? "." + std::to_string(index) : "") + ".";
  }

  std::string name;
  Tensor* tensor = nullptr;
  bool trained = true;
  std::vector<Module*> modules;
  bool numbered = false;
};

using Members = std::vector<Member>;

class Module {
 public:
  virtual ~Module() = default;

  /// All that follows works through this. It must change nothing.
  virtual Members members() { return {}; }

  /// Its own and then those of its inner modules, named as "layers.0.weight". Tied ones come once.
  std::vector<Tensor> parameters() const;
  std::vector<std::pair<std::string, Tensor>> named_parameters() const;
  void zero_grad() const;

  /// Parameters and buffers under all their names. They are detached, and not copied.
  StateDict state_dict() const;
  /// Copies values in. If `strict`, the names must match exactly, though one name of a tied tensor
  /// is enough. If anything does not fit, it throws and changes nothing.
  void load_state_dict(const StateDict& state, bool strict = true);

  /// Replaces its tensors with copies on a device, so make the optimiser afterwards.
  void to(std::string_view device);

  /// Whether dropout is on, as it is at first.
  void train(bool on = true);
  void eval() { train(false); }
  bool is_training() const { return training_; }

 private:
  bool training_ = true;
};

/// A module that makes one tensor of another.
class Layer : public Module {
 public:
  virtual Tensor forward(const Tensor& x) const = 0;
  Tensor operator()(const Tensor& x) const { return forward(x); }
};

}  // namespace nn
}  // namespace sprat
