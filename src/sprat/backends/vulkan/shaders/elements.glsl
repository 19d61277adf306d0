// Arrays of a type that is known only at run time, or as a constant of the pipeline.

// As gpu::Element.
const int f32 = 0, f16 = 1, i32 = 2, i8 = 3, bf16 = 4;

float half_value(uint bits) { return unpackHalf2x16(bits).x; }
float bfloat_value(uint bits) { return uintBitsToFloat(bits << 16); }

// To the nearest, and to the even on a tie. packHalf2x16() truncates on some cards.
uint half_bits(float value) {
  const uint sign = floatBitsToUint(value) >> 16 & 0x8000;
  const uint size = floatBitsToUint(value) & 0x7FFFFFFF;
  if (isnan(value)) return sign | 0x7E00;
  if (abs(value) >= 65520) return sign | 0x7C00;
  if (abs(value) < 1.0 / (1 << 14)) return sign | uint(roundEven(abs(value) * (1 << 24)));
  return sign | (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
}

uint bfloat_bits(float value) {
  const uint bits = floatBitsToUint(value);
  return isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

int signed_byte(Address array, int index) {
  return bitfieldExtract(int(uint(Bytes(array).at[index])), 0, 8);
}

// Of f32, f16 or bf16.
float load_element(Address array, int type, int index) {
  if (type == f32) return Floats(array).at[index];
  const uint bits = uint(Shorts(array).at[index]);
  return type == f16 ? half_value(bits) : bfloat_value(bits);
}

void store_element(Address array, int type, int index, float value) {
  if (type == f32) {
    Floats(array).at[index] = value;
  } else {
    Shorts(array).at[index] = uint16_t(type == f16 ? half_bits(value) : bfloat_bits(value));
  }
}

// What store_element() would leave of a value.
float rounded(int type, float value) {
  if (type == f32) return value;
  return type == f16 ? half_value(half_bits(value)) : bfloat_value(bfloat_bits(value));
}
