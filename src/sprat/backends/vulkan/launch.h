// How a launcher starts a shader. The launchers define what the headers of gpu/kernels/ declare,
// so the host's half of every algorithm is the one that the CUDA dialect has.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// A file of shaders/, without its extension, and what it is compiled for.
struct Shader {
  std::string_view name;
  /// Those that it numbers from 1.
  std::vector<int32_t> constants;
  /// In a workgroup. No more than 256.
  int threads = 256;

  auto operator<=>(const Shader&) const = default;
};

/// The members of a shader's uniform block, in its order. A pointer has 8 bytes. Every integer,
/// bool and enumerator becomes 4, and a size that does not fit in them throws. A struct has
/// those that an overload of members_of() gives.
class Arguments {
 public:
  static constexpr int most_bytes = 512;

  template <class... Values>
  Arguments(const Values&... values) {
    add_all(values...);
  }

  template <class... Values>
  void add_all(const Values&... values) {
    (add(values), ...);
  }

  std::span<const std::byte> bytes() const { return std::span(bytes_).first(size_); }

 private:
  template <class Value>
  void add(const Value& value) {
    if constexpr (std::is_array_v<Value>) {
      for (const auto& element : value) add(element);
    } else if constexpr (std::is_pointer_v<Value> || std::is_null_pointer_v<Value>) {
      const auto address = reinterpret_cast<uintptr_t>(value);
      append(&address, sizeof(address), sizeof(address));
    } else if constexpr (std::is_same_v<Value, float> || std::is_same_v<Value, uint32_t>) {
      append(&value, sizeof(Value), sizeof(Value));
    } else if constexpr (std::is_class_v<Value>) {
      add_struct(members_of(value));
    } else {
      add_integer(static_cast<int64_t>(value));
    }
  }

  void add_integer(int64_t value);
  void add_struct(const Arguments& members);
  void append(const void* data, int bytes, int alignment);

  std::array<std::byte, most_bytes> bytes_ = {};
  int size_ = 0;
  int alignment_ = 1;
};

/// With no groups, nothing runs.
void launch_groups(const Queue& queue, const Shader& shader, int64_t groups,
                   const Arguments& arguments);

/// Gives each item a thread. The last group may have threads beyond the last item.
void launch_items(const Queue& queue, const Shader& shader, int64_t items,
                  const Arguments& arguments);

}  // namespace sprat::gpu
