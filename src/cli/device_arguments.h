#pragma once

#include "cli/command.h"
#include "sprat/runtime/device_choice.h"

namespace sprat::cli {

/// The arguments that say where to compute.
class DeviceArguments : public DeviceChoice {
 public:
  DeviceArguments();

  /// --device alone.
  Option device_option();
  /// That, and those that split a decoder between a GPU and the CPU.
  std::vector<Option> options();
  DeviceArguments without_split() const;

  /// For one of several processes on a machine, before the device is opened.
  void take_turn(int64_t turn) { asked_.turn = turn; }

  bool has_flag() const { return asked_.name.has_value(); }
};

/// Such as "cuda:0 (NVIDIA H100)", or "cpu, 8 threads, avx2".
std::string describe_device(const Device& device);

/// The same, and for a split model what lies where.
std::string describe_placement(const Decoder& decoder, const WeightShares& shares);

}  // namespace sprat::cli
