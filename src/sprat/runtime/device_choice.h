#pragma once

#include "sprat/generate/capacity.h"
#include "sprat/models/checkpoint.h"

namespace sprat {

/// Where a user asked to compute.
struct DeviceRequest {
  /// As open_device() takes it. By default SPRAT_DEVICE, or else "auto".
  std::optional<std::string> name;
  /// The most layers on a GPU.
  std::optional<int64_t> layers;
  bool cpu_experts = false;
  /// Where the name has no index, the cards of its kind are taken in turn, and this says whose.
  int64_t turn = 0;
};

/// Turns a request into a device and a placement.
class DeviceChoice {
 public:
  /// `notice` gets the lines that the user should see.
  explicit DeviceChoice(std::function<void(const std::string&)> notice, DeviceRequest asked = {})
      : asked_(std::move(asked)), notice_(std::move(notice)) {}

  /// Throws if a named device is missing. The first call may give a notice about the choice.
  Device& open() const;
  /// With `auto`, open() gives the CPU from now on, and a notice has the reason. False, with no
  /// change, if a GPU was named.
  bool settle_for_cpu(std::string_view reason) const;
  /// open(), for a model that cannot be split. `gpu_bytes` counts what it would need.
  Device& open_for(const std::string& model, FunctionRef<int64_t()> gpu_bytes) const;

  /// For LoadOptions. It leaves room for an Engine with these options. Where a GPU has too little,
  /// `auto` settles for less and says so, and a named device throws.
  std::function<Placement(const StoredWeights&)> placer(const std::string& model,
                                                        const EngineOptions& engine) const;

 protected:
  DeviceRequest asked_;

 private:
  std::string name() const;
  bool is_auto() const { return name() == "auto"; }
  void check_automatic_choice() const;
  Placement place(const StoredWeights& dry_run, const std::string& model,
                  const EngineOptions& engine) const;

  std::function<void(const std::string&)> notice_;
  mutable Device* device_ = nullptr;  ///< once it has been opened
};

}  // namespace sprat
