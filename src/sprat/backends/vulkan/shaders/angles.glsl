// Vulkan promises 11 bits of a sine, and only within a turn of 0. RoPE's angles reach millions.

// 64 bits of 1 / 2π, from the one that is `first` places behind the point on.
uint64_t bits_of_turn(int first) {
  const uint64_t words[] = {0ul, 0x28BE60DB9391054Aul, 0x7F09D5F47D4D3770ul, 0x36D8A5664F10E410ul};
  const int word = (first + 64) / 64;
  const int shift = (first + 64) % 64;
  return words[word] << shift | words[word + 1] >> 1 >> 63 - shift;
}

// For an angle within an eighth of a turn of 0, by Taylor's series.
vec2 small_cosine_and_sine(float angle) {
  vec2 series = vec2(1);
  [[unroll]] for (int power = 8; power > 0; power -= 2) {
    series = 1 - series * (angle * angle) * (1 / vec2(power * (power - 1), power * (power + 1)));
  }
  return series * vec2(1, angle);
}

vec2 cosine_and_sine(float angle) {
  if (abs(angle) < 0.75) return small_cosine_and_sine(angle);
  if (isnan(angle) || isinf(angle)) return vec2(not_a_number);
  // The angle is a whole number times a power of two, and whole turns overflow the product.
  const uint bits = floatBitsToUint(abs(angle));
  const uint64_t turn = (bits & 0x7FFFFF | 0x800000) * bits_of_turn(int(bits >> 23) - 150);
  const uint quarter = uint(turn + (1ul << 61) >> 62);
  const float rest = float(int64_t(turn << 2)) * (1.5707963268 / 18446744073709551616.0);
  vec2 point = small_cosine_and_sine(rest);
  if (quarter % 2 == 1) point = vec2(-point.y, point.x);
  return (quarter >= 2 ? -point : point) * vec2(1, sign(angle));
}
