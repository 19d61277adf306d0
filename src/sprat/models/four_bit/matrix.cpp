// Q4_0 holds scale * (code - 8). Q5_0's levels, from -16 to 15, hold code - zero for any zero.
// Q4_1 would be smaller, but its offset is an f16, and scale * zero needs up to 15 bits.
#include "sprat/models/four_bit/matrix.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/quant/float16.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

constexpr int word_nibbles = 8;
constexpr int block_code_bytes = group_size / 2;

using Indices = std::vector<int32_t>;

// A safetensors file need not align its tensors.
template <class T>
T element_at(const std::byte* array, int64_t index) {
  T value;
  std::memcpy(&value, array + index * sizeof value, sizeof value);
  return value;
}

// Where one of eight outputs lies in their word. AWQ puts the even ones first.
int shift_of_output(const FourBitMatrix& matrix, int64_t output) {
  const int place = static_cast<int>(output % word_nibbles);
  return 4 * (matrix.settings.is_awq ? place / 2 + place % 2 * 4 : place);
}

int64_t group_count(const FourBitMatrix& matrix) { return matrix.scales->shape[0]; }

Indices groups_of_inputs(const FourBitMatrix& matrix) {
  Indices groups(matrix.inputs);
  if (matrix.groups != nullptr && !matrix.groups->bytes.empty()) {
    std::memcpy(groups.data(), matrix.groups->bytes.data(), matrix.groups->bytes.size());
  }
  // Some files without act-order hold a g_idx that was never filled in.
  const int64_t size = matrix.settings.group_size;
  if (size != 0 && group_count(matrix) > 1 && std::ranges::count(groups, 0) == matrix.inputs) {
    for (int64_t i = 0; i < matrix.inputs; ++i) groups[i] = static_cast<int32_t>(i / size);
  }
  return groups;
}

void expect_known_groups(const FourBitMatrix& matrix, const Indices& groups) {
  if (matrix.groups == nullptr || matrix.groups->bytes.empty()) return;
  for (const int32_t group : groups) {
    if (group >= 0 && group < group_count(matrix)) continue;
    fail(Fault::file, "{}: {} names the group {}, but there are {}; download the model again",
         matrix.groups->file->path(), matrix.groups->name, group, group_count(matrix));
  }
}

Indices inputs_in_turn(int64_t count) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Indices inputs_by_group(const Indices& groups) {
  Indices order = inputs_in_turn(std::ssize(groups));
  std::ranges::sort(order, {}, [&](int32_t input) { return std::pair(groups[input], input); });
  return order;
}

// Whether the inputs, taken in `order`, fill blocks that each lie within one group.
bool fills_blocks(const Indices& groups, const Indices& order) {
  for (size_t i = 0; i < order.size(); ++i) {
    if (groups[order[i]] != groups[order[i - i % group_size]]) return false;
  }
  return order.size() % group_size == 0;
}

bool has_f16_scales(const FourBitMatrix& matrix) {
  const Format& format = *matrix.scales->format;
  if (&format == &formats::f16) return true;
  if (matrix.scales->bytes.empty()) return &format == &formats::bf16;
  return std::ranges::all_of(view_of(*matrix.scales).floats(), [](float scale) {
    return f16_to_float(float_to_f16(scale)) == scale;
  });
}

// The nibbles at `shift` in a run of words.
struct Nibbles {
  const std::byte* words;
  int shift;
};

// Nibble k of word i is the one that source k has in its word i.
void interleave(const std::array<Nibbles, word_nibbles> sources, int64_t count,
                uint32_t* __restrict words) {
  for (int64_t i = 0; i < count; ++i) {
    uint32_t word = 0;
#pragma GCC unroll 8
    for (int k = 0; k < word_nibbles; ++k) {
      word |= (element_at<uint32_t>(sources[k].words, i) >> sources[k].shift & 15) << 4 * k;
    }
    words[i] = word;
  }
}

// A matrix turned so that each output's codes lie together, with its inputs in a given order.
class TurnedMatrix {
 public:
  TurnedMatrix(const FourBitMatrix& matrix, Indices order)
      : matrix_(matrix),
        order_(std::move(order)),
        groups_(groups_of_inputs(matrix)),
        row_words_(round_up(matrix.inputs, group_size) / word_nibbles),
        codes_(host().allocate(matrix.outputs * row_words_ * sizeof(uint32_t), Lifetime::step)) {
    order_.resize(row_words_ * word_nibbles);
    parallel_for(ceil_div(row_words_, tile_words), [&](int64_t tile) { turn(tile * tile_words); });
  }

  void read_blocks(int64_t output, const Format& format, std::byte* target) const {
    const std::byte* codes = codes_of(output);
    for (int64_t first = 0; first < matrix_.inputs; first += group_size) {
      const int32_t group = groups_[order_[first]];
      const uint16_t scale = f16_scale(group, output);
      std::memcpy(target, &scale, sizeof scale);
      if (&format == &formats::q4_0) {
        std::memcpy(target + sizeof scale, codes, block_code_bytes);
      } else {
        write_five_bit_codes(codes, zero(group, output), target + sizeof scale);
      }
      codes += block_code_bytes;
      target += format.block_bytes;
    }
  }

  void read_values(int64_t output, std::byte* target) const {
    std::vector<std::pair<float, int>> of_group(group_count(matrix_));
    for (int64_t group = 0; group < std::ssize(of_group); ++group) {
      of_group[group] = {scale(group, output), zero(group, output)};
    }
    for (int64_t i = 0; i < matrix_.inputs; ++i) {
      const int pair = element_at<uint8_t>(
          codes_of(output), i / group_size * block_code_bytes + i % block_code_bytes);
      const int code = pair >> i % group_size / block_code_bytes * 4 & 15;
      const auto [factor, middle] = of_group[groups_[order_[i]]];
      const float value = factor * static_cast<float>(code - middle);
      std::memcpy(target + i * sizeof value, &value, sizeof value);
    }
  }

 private:
  // A task fills one cache line of every row, from so many stored words at a time.
  static constexpr int64_t tile_words = 16;
  static constexpr int64_t tile_depth = 256;

  std::byte* codes_of(int64_t output) const {
    return codes_.get() + output * row_words_ * sizeof(uint32_t);
  }

  float scale(int64_t group, int64_t output) const {
    const Format& format = *matrix_.scales->format;
    float value = 0;
    format.decode(&matrix_.scales->bytes[(group * matrix_.outputs + output) * format.block_bytes],
                  1, &value);
    return value;
  }

  uint16_t f16_scale(int64_t group, int64_t output) const {
    if (matrix_.scales->format != &formats::f16) return float_to_f16(scale(group, output));
    return element_at<uint16_t>(matrix_.scales->bytes.data(), group * matrix_.outputs + output);
  }

  int zero(int64_t group, int64_t output) const {
    const auto word = element_at<uint32_t>(matrix_.zeros->bytes.data(),
                                           (group * matrix_.outputs + output) / word_nibbles);
    const auto stored = static_cast<int>(word >> shift_of_output(matrix_, output) & 15);
    return (stored + matrix_.settings.zero_shortfall) % 16;
  }

  // Q5_0 has the fifth bit of each code, and then the other four as Q4_0 has them.
  static void write_five_bit_codes(const std::byte* codes, int zero, std::byte* target) {
    constexpr uint64_t ones = 0x0101010101010101;
    constexpr uint64_t nibbles = 15 * ones;
    const auto fifth_bits = [](uint64_t bytes) {
      return static_cast<std::byte>((bytes >> 4 & ones) * 0x0102040810204080 >> 56);
    };
    const uint64_t lift = (schemes::q5_0.zero - zero) * ones;
    for (int half = 0; half < 2; ++half) {
      const auto pairs = element_at<uint64_t>(codes, half);
      const uint64_t early = (pairs & nibbles) + lift;
      const uint64_t late = (pairs >> 4 & nibbles) + lift;
      target[half] = fifth_bits(early);
      target[half + 2] = fifth_bits(late);
      const uint64_t low = (early & nibbles) | (late & nibbles) << 4;
      std::memcpy(target + 4 + half * sizeof low, &low, sizeof low);
    }
  }

  // What makes up one word of every row, for the outputs at `place` in the stored words from
  // `first` on. As in Q4_0, byte i of a block holds its codes i and i + 16.
  std::array<Nibbles, word_nibbles> sources_of(int64_t word, int64_t first, int place) const {
    const bool is_awq = matrix_.settings.is_awq;
    std::array<Nibbles, word_nibbles> sources = {};
    for (int k = 0; k < word_nibbles; ++k) {
      const int64_t byte = word * 4 + k / 2;
      const int32_t input = order_[byte + (byte / block_code_bytes + k % 2) * block_code_bytes];
      const int64_t row = is_awq ? input : input / word_nibbles;
      sources[k] = {&matrix_.codes->bytes[(row * matrix_.codes->shape[1] + first) * 4],
                    is_awq ? shift_of_output(matrix_, place) : input % word_nibbles * 4};
    }
    return sources;
  }

  void turn(int64_t first_word) const {
    const int64_t words = std::min(tile_words, row_words_ - first_word);
    const int64_t stored_words = matrix_.codes->shape[1];
    const int64_t places = matrix_.outputs / stored_words;
    uint32_t tile[tile_words][tile_depth];
    for (int64_t first = 0; first < stored_words; first += tile_depth) {
      const int64_t count = std::min(tile_depth, stored_words - first);
      for (int place = 0; place < places; ++place) {
        for (int64_t word = 0; word < words; ++word) {
          interleave(sources_of(first_word + word, first, place), count, tile[word]);
        }
        for (int64_t i = 0; i < count; ++i) {
          auto* line = reinterpret_cast<uint32_t*>(codes_of((first + i) * places + place));
          for (int64_t word = 0; word < words; ++word) line[first_word + word] = tile[word][i];
        }
      }
    }
  }

  FourBitMatrix matrix_;
  Indices order_;
  Indices groups_;
  int64_t row_words_;
  Buffer codes_;
};

TensorView view_in(const FourBitMatrix& matrix, const Format& format,
                   const std::function<Indices()>& order) {
  const auto open = [matrix, &format, order]() -> TensorView::Reader {
    const auto turned = std::make_shared<const TurnedMatrix>(matrix, order());
    return [turned, &format](int64_t row, std::byte* target) {
      if (format.quantised()) return turned->read_blocks(row, format, target);
      turned->read_values(row, target);
    };
  };
  TensorView view = {.shape = {matrix.outputs, matrix.inputs},
                     .format = &format,
                     .open = open,
                     .sources = {matrix.codes, matrix.zeros, matrix.scales}};
  if (matrix.groups != nullptr) view.sources.push_back(matrix.groups);
  return view;
}

void decode_four_bit_values(const std::byte* bytes, int64_t count, float* values) {
  formats::f32.decode(bytes, count, values);
}

}  // namespace

constinit const Format four_bit_values = {.name = "int4",
                                          .gguf_type = UINT32_MAX,
                                          .block_values = 1,
                                          .block_bytes = sizeof(float),
                                          .decode = decode_four_bit_values,
                                          .widened_to = &formats::f32};

bool FourBitMatrix::is_symmetric() const {
  if (zeros->bytes.empty()) return settings.symmetric;
  const uint32_t eights = 0x11111111U * (schemes::q4_0.zero - settings.zero_shortfall);
  for (int64_t word = 0; word < std::ssize(zeros->bytes) / 4; ++word) {
    if (element_at<uint32_t>(zeros->bytes.data(), word) != eights) return false;
  }
  return true;
}

TensorView FourBitMatrix::view(const Format& blocks) const {
  const Indices of_inputs = groups_of_inputs(*this);
  expect_known_groups(*this, of_inputs);
  const auto in_turn = [count = inputs] { return inputs_in_turn(count); };
  const auto by_group = [*this] { return inputs_by_group(groups_of_inputs(*this)); };

  TensorView values = view_in(*this, four_bit_values, in_turn);
  if (!has_f16_scales(*this)) return values;
  if (fills_blocks(of_inputs, in_turn())) return view_in(*this, blocks, in_turn);
  if (fills_blocks(of_inputs, by_group())) {
    values.sorted = std::make_shared<SortedColumns>(
        SortedColumns{.view = view_in(*this, blocks, by_group), .order = by_group});
  }
  return values;
}

}  // namespace sprat
