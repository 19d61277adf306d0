#include <cstring>

#include "sprat/quant/float16.h"
#include "sprat/quant/format.h"

namespace sprat {
namespace {

float unchanged(float value) { return value; }

template <class Stored, float (*Widen)(Stored), Stored (*Narrow)(float)>
constexpr Format float_format(std::string_view name, uint32_t gguf_type) {
  constexpr auto decode = [](const std::byte* bytes, int64_t count, float* values) {
    for (int64_t i = 0; i < count; ++i) {
      Stored stored;
      std::memcpy(&stored, bytes + i * sizeof stored, sizeof stored);
      values[i] = Widen(stored);
    }
  };
  constexpr auto encode = [](const float* values, int64_t count, std::byte* bytes) {
    for (int64_t i = 0; i < count; ++i) {
      const Stored stored = Narrow(values[i]);
      std::memcpy(bytes + i * sizeof stored, &stored, sizeof stored);
    }
  };
  return {name, gguf_type, 1, sizeof(Stored), decode, encode};
}

}  // namespace

constinit const Format formats::f32 = float_format<float, unchanged, unchanged>("f32", 0);
constinit const Format formats::f16 = float_format<uint16_t, f16_to_float, float_to_f16>("f16", 1);
constinit const Format formats::bf16 =
    float_format<uint16_t, bf16_to_float, float_to_bf16>("bf16", 30);

}  // namespace sprat
