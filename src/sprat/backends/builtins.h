// The one header of the back ends that the rest of the library may include.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sprat/tensor/device.h"

namespace sprat {

/// Adds the built-in algorithms to the shared registry. Calls after the first do nothing.
void register_builtins();

/// The instruction set that the CPU's kernels use, such as "avx2".
std::string_view cpu_instruction_set();

/// The bytes a second that the pool's threads can read from memory: the best of several ways of
/// reading. It takes a second or two, and half a gigabyte.
double measure_read_bandwidth();

/// Frees what algorithms kept of frozen weights that have gone since (ops::Conv2d::Options).
void release_kept_filters();

/// What looking for the devices of one kind gave.
struct Survey {
  DeviceKind kind;
  std::vector<Device*> devices;
  /// If there are none, or one was left out: whether the build, the driver or the card lacks, and
  /// what to do.
  std::string problem;
  /// A card seems to be there, so even `auto` should mention the problem.
  bool surprising = false;
};

/// The first call for a kind loads its back end, and registers its algorithms if it has devices.
const Survey& survey(DeviceKind kind);

/// The kinds that `auto` tries, in order, before it settles for the CPU.
inline constexpr DeviceKind gpu_kinds[] = {DeviceKind::cuda, DeviceKind::rocm, DeviceKind::sycl,
                                           DeviceKind::vulkan};

/// False where `auto` need not survey a kind, since no card of it can be there.
bool is_worth_surveying(DeviceKind kind);

/// For "auto", "cpu", or a kind with an optional index, such as "cuda:1"; "metal" stands for
/// "vulkan". With no index, the real cards of a kind are taken in turn. Throws if it is missing.
Device& open_device(std::string_view name, size_t turn = 0);

}  // namespace sprat
