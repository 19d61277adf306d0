#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sprat/ops/operator.h"
#include "sprat/ops/tuning_cache.h"

namespace sprat {

/// Computes an operator for inputs of the types that it was prepared for.
using Kernel = std::function<void(Inputs, Outputs)>;

/// Why an algorithm cannot run a call, or nothing if it can.
using Objection = std::optional<std::string>;

/// What an algorithm promises about its results. The tests hold every algorithm to it.
struct Numerics {
  /// Algorithms of one operator that have the same tag give the same bits.
  std::string tag;
  /// A token's result depends on neither the other tokens of the call nor the thread count.
  bool batch_invariant = true;
  /// Activations are rounded to 8 bits where they meet a quantised weight.
  bool rounds_activations = false;
  /// Factors are rounded to a 16-bit float type for the matrix units.
  bool rounds_factors = false;
};

/// One way to compute an operator on one kind of device. Both functions get an operator of the
/// class that `op` names, and may look at the types of the inputs but not at their elements.
struct Algorithm {
  std::string op;
  std::string name;
  DeviceKind device = DeviceKind::cpu;
  Numerics numerics;
  std::function<Kernel(const Operator&, Inputs)> prepare;
  /// May be empty, for an algorithm that runs every valid call.
  std::function<Objection(const Operator&, Inputs)> objection;
  /// Where this is false, the algorithm runs only if it is named. May be empty, for always.
  std::function<bool(const Operator&, Inputs)> suits;
  /// The file that it came from, unless it is built in.
  std::string plugin;

  bool has_bits_of(const Algorithm& other) const {
    return op == other.op && device == other.device && numerics.tag == other.numerics.tag;
  }
  Objection objects_to(const Operator& asked, Inputs in) const {
    return objection ? objection(asked, in) : std::nullopt;
  }
};

/// Describes the algorithm of `Op` that calls `run(op, inputs, outputs)`.
template <class Op, class Run>
Algorithm make_algorithm(std::string_view name, const Numerics& numerics, Run run) {
  const auto prepare = [run = std::move(run)](const Operator& op, Inputs) -> Kernel {
    return [run, op = static_cast<const Op&>(op)](Inputs in, Outputs out) { run(op, in, out); };
  };
  return {.op = std::string(Op::id),
          .name = std::string(name),
          .numerics = numerics,
          .prepare = prepare};
}

struct Choice {
  /// In the order of precedence.
  enum class Reason { name, tuning, preference };

  const Algorithm* algorithm;
  Reason reason;

  bool operator==(const Choice&) const = default;
};

/// Sees each call as it is prepared, and returns the kernel to run for it.
using Watcher = std::function<Kernel(const Choice&, const Operator&, Inputs, Kernel)>;

/// The algorithms behind the operators, and the choice among them. Safe to use from any thread.
class Registry {
 public:
  /// Of those that can run a call, the one added last is preferred.
  void add(Algorithm algorithm);

  /// In the order that they were added. The pointers live as long as the registry.
  std::vector<const Algorithm*> algorithms() const;

  /// Makes an operator use the named algorithm or fail; with no name, goes back to preference.
  void choose(const std::string& op, const std::optional<std::string>& name);

  /// Throws, with each candidate's objection, if nothing can run the call. A `name` that is not
  /// empty overrides every other choice.
  Choice select(const Operator& op, Inputs in, std::string_view name = {}) const;
  /// The kernel of what select() chooses, as the watcher has left it.
  Kernel prepare(const Operator& op, Inputs in, std::string_view name = {}) const;

  /// The preferred algorithm for a call, and then the others that would give its bits.
  std::vector<const Algorithm*> interchangeable(const Operator& op, Inputs in) const;
  /// An entry counts only if it names an interchangeable algorithm.
  void use_tuning(Tuning tuning);

  /// Replaces the one watcher. An empty function removes it.
  void watch(Watcher watcher);
  /// A watcher would not see the calls of a Plan, so none is replayed while this is true.
  bool watched() const;

  /// Throws, with the list of operators, if there is none of this name.
  void expect_operator(std::string_view op) const;

  /// Changes whenever prepare() might answer differently.
  uint64_t revision() const { return revision_; }

 private:
  void expect_known(std::string_view op, std::optional<std::string_view> name) const;
  const Algorithm& preferred(const Operator& op, Inputs in, std::string_view name) const;
  std::vector<const Algorithm*> with_twins(const Algorithm& first, const Operator& op,
                                           Inputs in) const;

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<const Algorithm>> algorithms_;
  std::map<std::string, std::string, std::less<>> chosen_;
  Tuning tuning_;
  Watcher watcher_;
  std::atomic<uint64_t> revision_ = 0;
};

/// The registry that calls go through.
Registry& registry();

}  // namespace sprat
