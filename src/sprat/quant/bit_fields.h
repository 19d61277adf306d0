// The one way in which nearly all formats spread codes over bytes. The bytes come in runs of `Run`:
// the lowest `Bits` of a run's bytes belong to `Run` consecutive codes, the next `Bits` to the
// codes after those, and so on. `Shift` says where in a code these bits lie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace sprat {

/// Bit i becomes the lowest bit of byte i.
inline uint64_t bits_to_bytes(uint8_t bits) {
  constexpr uint64_t ones = 0x0101010101010101;
  return (((bits * ones & 0x8040201008040201) + 0x7F * ones) >> 7) & ones;
}

/// The lowest bits must be read first: they start the codes, and others are added.
template <int Bits, int Run, int Shift = 0, size_t Count>
void read_fields(const uint8_t (&bytes)[Count], uint8_t* __restrict codes) {
  for (size_t first = 0; first < Count; first += Run) {
    if constexpr (Bits == 1 && Run == 1) {
      uint64_t eight = 0;
      if (Shift != 0) std::memcpy(&eight, codes, sizeof eight);
      eight |= bits_to_bytes(bytes[first]) << Shift;
      std::memcpy(codes, &eight, sizeof eight);
      codes += sizeof eight;
    } else {
      for (int bit = 0; bit < 8; bit += Bits, codes += Run) {
#pragma GCC unroll 1  // a short loop would otherwise be unrolled before it can be vectorised
        for (int i = 0; i < Run; ++i) {
          const uint8_t field = (bytes[first + i] >> bit & ((1 << Bits) - 1)) << Shift;
          codes[i] = Shift == 0 ? field : codes[i] | field;
        }
      }
    }
  }
}

/// The bytes must start as zeros.
template <int Bits, int Run, int Shift = 0, size_t Count>
void write_fields(const uint8_t* __restrict codes, uint8_t (&bytes)[Count]) {
  for (size_t first = 0; first < Count; first += Run) {
    for (int bit = 0; bit < 8; bit += Bits, codes += Run) {
      for (int i = 0; i < Run; ++i) {
        bytes[first + i] |= (codes[i] >> Shift & ((1 << Bits) - 1)) << bit;
      }
    }
  }
}

/// Signed scales stored plus 32, with their low four bits and their high two in separate arrays.
template <int LowRun, int HighRun>
struct SixBitScales {
  template <size_t Count>
  static void read(const uint8_t (&low)[2 * Count], const uint8_t (&high)[Count], int8_t* scales) {
    uint8_t lifted[4 * Count];
    read_fields<4, LowRun>(low, lifted);
    read_fields<2, HighRun, 4>(high, lifted);
    for (size_t i = 0; i < 4 * Count; ++i) scales[i] = static_cast<int8_t>(lifted[i] - 32);
  }

  template <size_t Count>
  static void write(const int8_t* scales, uint8_t (&low)[2 * Count], uint8_t (&high)[Count]) {
    uint8_t lifted[4 * Count];
    for (size_t i = 0; i < 4 * Count; ++i) lifted[i] = scales[i] + 32;
    write_fields<4, LowRun>(lifted, low);
    write_fields<2, HighRun, 4>(lifted, high);
  }
};

}  // namespace sprat
