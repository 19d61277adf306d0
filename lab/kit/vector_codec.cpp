#include "lab/kit/vector_codec.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/quant/float16.h"
#include "sprat/quant/lloyd_max.h"
#include "sprat/quant/turbo_quant.h"

namespace sprat::lab {
namespace {

struct CodeWriter {
  void put(uint32_t code, int bits) {
    for (int bit = 0; bit < bits; ++bit, ++at) bytes[at / 8] |= (code >> bit & 1) << at % 8;
  }

  // Returns the value as it will be read.
  float put_f16(float value) {
    const float rounded = f16_to_float(float_to_f16(value));
    if (!std::isfinite(rounded)) fail(Fault::numeric, "a vector is too large for an f16 scale");
    put(float_to_f16(value), 16);
    return rounded;
  }

  uint8_t* bytes;
  int64_t at = 0;
};

struct CodeReader {
  uint16_t take(int bits) {
    uint16_t code = 0;
    for (int bit = 0; bit < bits; ++bit, ++at) code |= (bytes[at / 8] >> at % 8 & 1) << bit;
    return code;
  }

  const uint8_t* bytes;
  int64_t at = 0;
};

int64_t coded_bytes(const VectorCodec& codec, int64_t size) {
  const bool has_codebook = codec.method == VectorCodec::Method::codebook;
  if (has_codebook ? codec.bits != 4 : codec.bits < 1 || codec.bits > 16) {
    fail(Fault::argument, "codes have 1 to 16 bits, or 4 with the codebook, not {}", codec.bits);
  }
  if (size < 1) fail(Fault::argument, "a vector to pack cannot be empty");
  return (has_codebook ? 2 : 4) + ceil_div(size * codec.bits, 8);
}

}  // namespace

std::string VectorCodec::name() const {
  constexpr std::string_view names[] = {"uniform", "rotated", "codebook"};
  return formatted("{}, {} bits", names[static_cast<int>(method)], bits);
}

std::vector<uint8_t> VectorCodec::encode(const Tensor& vectors) const {
  const int64_t size = vectors.size(1);
  const int64_t each = coded_bytes(*this, size);
  std::vector<float> values = vectors.to_vector();
  if (values.empty() || !std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) {
    fail(Fault::numeric, "there must be vectors to pack, with no NaN or infinity");
  }
  const RandomRotation rotation(size, seed);
  const auto most_code = static_cast<float>((1 << bits) - 1);
  std::vector<uint8_t> bytes(vectors.size(0) * each);
  std::vector<uint8_t> codes(size);
  for (int64_t i = 0; i < vectors.size(0); ++i) {
    const std::span row(values.data() + i * size, size);
    if (method != Method::uniform) rotation.apply(row.data());
    CodeWriter writer = {bytes.data() + i * each};
    if (method == Method::codebook) {
      writer.put_f16(round_to_lloyd_max(row.data(), size, codes.data()));
      for (const uint8_t code : codes) writer.put(code, bits);
      continue;
    }
    const float least = writer.put_f16(std::ranges::min(row));
    const float step = (writer.put_f16(std::ranges::max(row)) - least) / most_code;
    for (const float value : row) {
      const float steps = step > 0 ? std::clamp((value - least) / step, 0.0F, most_code) : 0;
      writer.put(std::lround(steps), bits);
    }
  }
  return bytes;
}

Tensor VectorCodec::decode(std::span<const uint8_t> bytes, int64_t size) const {
  const int64_t each = coded_bytes(*this, size);
  if (std::ssize(bytes) % each != 0) {
    fail(Fault::argument, "{} bytes are not whole vectors of {} each", bytes.size(), each);
  }
  const int64_t count = std::ssize(bytes) / each;
  const RandomRotation rotation(size, seed);
  std::vector<float> values(count * size);
  for (int64_t i = 0; i < count; ++i) {
    const std::span row(values.data() + i * size, size);
    CodeReader reader = {bytes.data() + i * each};
    if (method == Method::codebook) {
      const float scale = f16_to_float(reader.take(16));
      for (float& value : row)
        value = scale * static_cast<float>(lloyd_max_levels[reader.take(bits)]);
    } else {
      const float least = f16_to_float(reader.take(16));
      const float step =
          (f16_to_float(reader.take(16)) - least) / static_cast<float>((1 << bits) - 1);
      for (float& value : row) value = least + step * static_cast<float>(reader.take(bits));
    }
    if (method != Method::uniform) rotation.undo(row.data());
  }
  return tensor(values, {count, size});
}

}  // namespace sprat::lab
