// Finds devices, by loading the back ends that lie beside the library.
#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "sprat/backends/backend.h"
#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/shared_library.h"

namespace sprat {
namespace {

struct Toolchain {
  std::string_view compiler;
  /// Exists where the kernel's driver for such a card is loaded.
  const char* driver_file;
};

Toolchain toolchain_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::cuda: return {"nvcc", "/dev/nvidiactl"};
    case DeviceKind::rocm: return {"hipcc", "/dev/kfd"};
    case DeviceKind::sycl: return {"icpx", ""};
    case DeviceKind::vulkan: return {"glslc and libvulkan-dev", ""};
    default: return {"Boost.Context", ""};
  }
}

Survey load_backend(DeviceKind kind) {
  const std::string path = beside_libsprat(formatted("libsprat-{}.so", name_of(kind)));
  const Toolchain toolchain = toolchain_of(kind);
  std::error_code unreadable;
  const auto lacking = [&](std::string problem) {
    return Survey{
        kind, {}, std::move(problem), std::filesystem::exists(toolchain.driver_file, unreadable)};
  };
  if (!std::filesystem::exists(path, unreadable)) {
    return lacking(formatted("this build has no {} back end; install {} and build sprat again",
                             name_of(kind), toolchain.compiler));
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "sprat_backend") : nullptr;
  if (entry == nullptr) return lacking(formatted("its back end does not load: {}", dlerror()));
  const Backend& backend = *reinterpret_cast<decltype(&sprat_backend)>(entry)();
  if (backend.build != build_id()) {
    return lacking(formatted("{} belongs to another build of sprat; build it again", path));
  }

  Survey found = backend.survey();
  if (found.devices.empty()) return lacking(found.problem);
  for (Algorithm& algorithm : backend.algorithms()) registry().add(std::move(algorithm));
  return found;
}

Device& device_at(DeviceKind kind, std::string_view name, size_t index) {
  const Survey& found = survey(kind);
  if (found.devices.empty()) fail(Fault::unsupported, "cannot use {}: {}", name, found.problem);
  if (index >= found.devices.size()) {
    fail(Fault::unsupported, "cannot use {}: the last card of that kind is {}; see 'sprat devices'",
         name, found.devices.back()->name());
  }
  return *found.devices[index];
}

// Null if a CPU imitates all of that kind.
Device* real_card(DeviceKind kind, size_t turn) {
  std::vector<Device*> cards = survey(kind).devices;
  std::erase_if(cards, [](const Device* card) { return card->is_software(); });
  return cards.empty() ? nullptr : cards[turn % cards.size()];
}

Device& best_device(size_t turn) {
  for (const DeviceKind kind : gpu_kinds) {
    if (!is_worth_surveying(kind)) continue;
    if (Device* card = real_card(kind, turn)) return *card;
  }
  return host();
}

}  // namespace

const Survey& survey(DeviceKind kind) {
  static std::mutex mutex;
  static auto* known =
      new std::map<DeviceKind, Survey>{{DeviceKind::cpu, {DeviceKind::cpu, {&host()}}}};
  register_builtins();
  const std::lock_guard lock(mutex);
  if (!known->contains(kind)) known->emplace(kind, load_backend(kind));
  return known->at(kind);
}

// Asking Vulkan starts every driver that is installed, which takes longer than a small model does
// to load. Linux shows a card in one of these files, and macOS always has one.
bool is_worth_surveying(DeviceKind kind) {
  if (kind != DeviceKind::vulkan) return true;
  constexpr const char* signs[] = {"/dev/dri", "/dev/nvidiactl", "/dev/dxg",
                                   "/System/Library/Frameworks/Metal.framework"};
  std::error_code unreadable;
  return std::ranges::any_of(
      signs, [&](const char* path) { return std::filesystem::exists(path, unreadable); });
}

Device& open_device(std::string_view name, size_t turn) {
  if (name == "auto") return best_device(turn);
  const size_t colon = name.find(':');
  const std::string_view asked = name.substr(0, colon);
  const std::string_view digits = colon == name.npos ? "0" : name.substr(colon + 1);
  size_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  for (int i = 0; i <= static_cast<int>(DeviceKind::emulated); ++i) {
    const auto kind = static_cast<DeviceKind>(i);
    const bool is_named = (asked == "metal" ? "vulkan" : asked) == name_of(kind);
    if (!is_named || error != std::errc() || end != digits.end()) continue;
    Device* card = colon == name.npos ? real_card(kind, turn) : nullptr;
    return card != nullptr ? *card : device_at(kind, name, index);
  }
  fail(Fault::argument,
       "a device is auto, cpu, cuda, rocm, sycl, vulkan or metal, with an optional :N, not '{}'",
       name);
}

}  // namespace sprat
