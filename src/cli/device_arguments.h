#pragma once

#include "cli/command.h"
#include "sprat/generate/capacity.h"
#include "sprat/models/checkpoint.h"

namespace sprat::cli {

/// The arguments that say where to compute.
class DeviceArguments {
 public:
  /// --device alone.
  Option device_option();
  /// That, and those that split a decoder between a GPU and the CPU.
  std::vector<Option> options();
  DeviceArguments without_split() const;

  bool has_flag() const { return name_.has_value(); }
  /// Throws if a named device is missing. The first call may print a note about the choice.
  Device& open() const;
  /// With `auto`, open() gives the CPU from now on, and a note has the reason. False, with no
  /// change, if a GPU was named.
  bool settle_for_cpu(std::string_view reason) const;
  /// open(), for a model that cannot be split. `gpu_bytes` counts what it would need.
  Device& open_for(const std::string& model, FunctionRef<int64_t()> gpu_bytes) const;

  /// For LoadOptions. It leaves room for an Engine with these options. Where a GPU has too little,
  /// `auto` settles for less and says so, and a named device throws.
  std::function<Placement(const StoredWeights&)> placer(const std::string& model,
                                                        const EngineOptions& engine) const;

 private:
  std::string name() const;
  bool is_auto() const { return name() == "auto"; }
  void check_automatic_choice() const;
  Placement place(const StoredWeights& dry_run, const std::string& model,
                  const EngineOptions& engine) const;

  std::optional<std::string> name_;
  std::optional<int64_t> layers_;
  bool cpu_experts_ = false;
  mutable Device* device_ = nullptr;  ///< once it has been opened
};

/// Such as "cuda:0 (NVIDIA H100)", or "cpu, 8 threads, avx2".
std::string describe_device(const Device& device);

/// The same, and for a split model what lies where.
std::string describe_placement(const Decoder& decoder, const WeightShares& shares);

}  // namespace sprat::cli
