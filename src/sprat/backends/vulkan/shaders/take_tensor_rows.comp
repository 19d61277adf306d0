// A thread takes a word of a row, or else a byte.
#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Address table;
  Ints indices;
  Address result;
  int table_rows;
  int pieces;
  int count;
  bool by_words;
};

void main() {
  const int taken = item_index() / pieces;
  if (taken >= count || !in_range(indices.at[taken], table_rows, bad_row)) return;
  const Address piece = Address(indices.at[taken]) * pieces + item_index() % pieces;
  if (by_words) {
    Words(result).at[item_index()] = Words(table + 4 * piece).at[0];
  } else {
    Bytes(result).at[item_index()] = uint8_t(uint(Bytes(table + piece).at[0]));
  }
}
