// Each part tries a few ways of laying its values on the levels, and fits a line to each by least
// squares. The block's scales then follow from the largest lines, and each part takes the best of
// the lines nearby that they can express.
#include "sprat/quant/rounding.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "sprat/quant/float16.h"

namespace sprat {
namespace {

// Each lane is one trial and sums in the order of the values, so all machines write the same file.
using Four [[gnu::vector_size(16)]] = float;
using FourInts [[gnu::vector_size(16)]] = int32_t;

Four four_of(float x) { return Four{x, x, x, x}; }

Four clamped(Four x, Four least, Four most) {
  x = x > least ? x : least;
  return x < most ? x : most;
}

Four nearest_whole(Four x) {
  constexpr float no_fraction = 0x1.8p23F;
  return (x + no_fraction) - no_fraction;
}

Four ratio_or_zero(Four x, Four y) { return y * y > 1e-36F ? x / y : Four{}; }

// Four trials, in each of which a value is `scale * level + offset`.
struct Lines {
  Four scale = {};
  Four offset = {};
  Four error = four_of(std::numeric_limits<float>::infinity());

  void keep_better(const Lines& other) {
    const FourInts better = other.error < error;
    scale = better ? other.scale : scale;
    offset = better ? other.offset : offset;
    error = better ? other.error : error;
  }

  // The best of the four, in every lane.
  Lines best() const {
    int lane = 0;
    for (int i = 1; i < 4; ++i) lane = error[i] < error[lane] ? i : lane;
    return {four_of(scale[lane]), four_of(offset[lane]), four_of(error[lane])};
  }
};

struct EvenLevels {
  static constexpr float least_weight = 0.25F;

  Four lowest;
  Four highest;
  // How far apart the trials lay a value. Coarse levels gain from clipping it; fine ones from a
  // lucky fit, which is sought further in.
  float step = highest[0] < 8 ? 0.2F : 0.35F;

  Four nearest(Four x) const { return nearest_whole(clamped(x, lowest, highest)); }
  FourInts codes(Four x) const { return __builtin_convertvector(nearest(x) - lowest, FourInts); }
};

struct TabledLevels {
  static constexpr float least_weight = 1;

  const LevelTable& table;
  Four lowest = four_of(table.nearest.front());
  Four highest = four_of(table.nearest.back());
  float step = 1;  // any further, and the largest value is served too badly

  FourInts index(Four x) const {
    return __builtin_convertvector(2 * clamped(x, lowest, highest) + LevelTable::size / 2.0F,
                                   FourInts);
  }
  Four nearest(Four x) const {
    const FourInts i = index(x);
    return Four{table.nearest[i[0]], table.nearest[i[1]], table.nearest[i[2]], table.nearest[i[3]]};
  }
  FourInts codes(Four x) const {
    const FourInts i = index(x);
    return FourInts{table.codes[i[0]], table.codes[i[1]], table.codes[i[2]], table.codes[i[3]]};
  }
};

// Values that share a line. Below, w is a value's weight, x the value and l its level.
template <class Levels, bool HasOffset>
class Part {
 public:
  Part(const float* values, int count, const Levels& levels)
      : levels_(levels), values_(values), count_(count) {
    float squares = 1e-30F;
    for (int i = 0; i < count; ++i) squares += values[i] * values[i];
    const float inverse_mean = static_cast<float>(count) / squares;
    float w = 0, wx = 0, wxx = 0;
    for (int i = 0; i < count; ++i) {
      const float x = values[i];
      const float weight = least_weight + x * x * inverse_mean;
      weights_[i] = weight;
      w += weight;
      wx += weight * x;
      wxx += weight * x * x;
    }
    w_ = w;
    wx_ = wx;
    wxx_ = wxx;
  }

  // In every lane.
  Lines best_line(bool offset_may_rise) const {
    float least = offset_may_rise ? values_[0] : 0;
    float most = values_[0];
    for (int i = 0; i < count_; ++i) {
      least = std::min(least, values_[i]);
      most = std::max(most, values_[i]);
    }
    Lines best;
    const auto attempt = [&](Four scale, Four offset) {
      best.keep_better(refitted(sums({scale, offset}), offset_may_rise));
    };
    if constexpr (HasOffset) {
      // The least and the greatest value are laid around the two ends of the levels.
      for (const float bottom : {0.0F, -0.35F, 0.35F, -0.7F}) {
        const Four scale =
            (most - least) / (levels_.highest + Four{0, 0.35F, -0.35F, 0.7F} - bottom);
        attempt(scale, least - scale * bottom);
      }
      attempt(best.scale, best.offset);
    } else {
      // The value of greatest magnitude is laid around either end.
      const float extreme = -least > most ? least : most;
      for (const float first : {-3.0F, 1.0F, 5.0F}) {
        attempt(extreme / (levels_.lowest + levels_.step * (first + Four{0, 1, 2, 3})), Four{});
      }
      attempt(extreme / (levels_.highest + levels_.step * Four{-1.5F, 0, 1.5F, 3}), Four{});
    }
    return best.best();
  }

  // Once each value has taken the nearest level.
  Four error(const Lines& lines) const { return error(lines, sums(lines)); }

  void write_codes(Four scale, Four offset, uint8_t* codes) const {
    const Four inverse = ratio_or_zero(four_of(1), scale);
    for (int i = 0; i < count_; i += 4) {
      Four x;
      std::memcpy(&x, values_ + i, sizeof x);
      const FourInts four = levels_.codes((x - offset) * inverse);
      for (int lane = 0; lane < 4; ++lane) codes[i + lane] = four[lane];
    }
  }

 private:
  // A value of average size weighs one more than this. All were chosen by the KL divergence of
  // whole models: large weights tend to meet large activations.
  static constexpr float least_weight = HasOffset ? 2 : Levels::least_weight;

  struct Sums {
    Four wl, wll, wlx;
  };

  Sums sums(const Lines& lines) const {
    const Four inverse = ratio_or_zero(four_of(1), lines.scale);
    Sums sums = {};
    for (int i = 0; i < count_; ++i) {
      const Four x = four_of(values_[i]);
      const Four level = levels_.nearest((HasOffset ? x - lines.offset : x) * inverse);
      const Four weighted = weights_[i] * level;
      if (HasOffset) sums.wl += weighted;
      sums.wll += weighted * level;
      sums.wlx += weighted * x;
    }
    return sums;
  }

  Four error(const Lines& lines, const Sums& s) const {
    const Four of_scale = wxx_ + lines.scale * (lines.scale * s.wll - 2 * s.wlx);
    if (!HasOffset) return of_scale;
    return of_scale + lines.offset * (lines.offset * w_ + 2 * (lines.scale * s.wl - wx_));
  }

  // The best lines through the levels that were summed.
  Lines refitted(const Sums& s, bool offset_may_rise) const {
    Lines lines = {ratio_or_zero(s.wlx, s.wll)};
    if (HasOffset) {
      const Four scale = ratio_or_zero(w_ * s.wlx - s.wl * wx_, w_ * s.wll - s.wl * s.wl);
      const Four offset = (wx_ - scale * s.wl) / w_;
      const FourInts allowed = (offset_may_rise ? Four{} : offset) <= 0;
      lines = {allowed ? scale : lines.scale, allowed ? offset : Four{}};
    }
    lines.error = error(lines, s);
    return lines;
  }

  Levels levels_;
  const float* values_;
  int count_;
  float weights_[group_size];
  float w_, wx_, wxx_;
};

template <class Levels, bool HasOffset>
void round_one_level(const float* values, const Levels& levels, RoundedBlock& block) {
  const Part<Levels, HasOffset> part(values, group_size, levels);
  const Lines line = part.best_line(/*offset_may_rise=*/true);
  block.scale = float_to_f16(line.scale[0]);
  block.offset = float_to_f16(line.offset[0]);
  part.write_codes(four_of(f16_to_float(block.scale)), four_of(f16_to_float(block.offset)),
                   block.codes);
}

template <class Levels, bool HasOffset>
void round_two_levels(const float* values, const Levels& levels, int size, int part_bits,
                      RoundedBlock& block) {
  const int count = two_level_block / size;
  const auto part_at = [&](int i) {
    return Part<Levels, HasOffset>(values + i * size, size, levels);
  };
  Lines lines[two_level_block / 16];
  float largest_scale = 0;
  float lowest_offset = 0;
  for (int i = 0; i < count; ++i) {
    lines[i] = part_at(i).best_line(/*offset_may_rise=*/false);
    if (std::abs(lines[i].scale[0]) > std::abs(largest_scale)) largest_scale = lines[i].scale[0];
    lowest_offset = std::min(lowest_offset, lines[i].offset[0]);
  }

  const Four least = four_of(static_cast<float>(HasOffset ? 0 : -(1 << (part_bits - 1))));
  const Four most = least + static_cast<float>((1 << part_bits) - 1);
  block.scale = float_to_f16(largest_scale / (HasOffset ? most : least)[0]);
  block.offset = float_to_f16(lowest_offset / most[0]);
  const Four scale = four_of(f16_to_float(block.scale));
  const Four offset = four_of(f16_to_float(block.offset));
  const auto multiple = [&](Four wanted, Four unit, Four beside) {
    return nearest_whole(clamped(ratio_or_zero(wanted, unit) + beside, least, most));
  };

  for (int i = 0; i < count; ++i) {
    const auto part = part_at(i);
    const Four scales = multiple(lines[i].scale, scale, Four{-0.5F, 0.5F, -1.5F, 1.5F});
    Lines best;  // in multiples of the block's scale and offset
    for (const float beside : {0.0F, -1.0F, 1.0F}) {
      const Four offsets = multiple(lines[i].offset, offset, four_of(beside));
      best.keep_better({scales, offsets, part.error({scale * scales, offset * offsets})});
      if (!HasOffset) break;
    }
    best = best.best();
    block.part_scales[i] = static_cast<int8_t>(best.scale[0]);
    block.part_offsets[i] = static_cast<uint8_t>(best.offset[0]);
    part.write_codes(scale * best.scale, offset * best.offset, block.codes + i * size);
  }
}

}  // namespace

RoundedBlock round_block(const float* values, Scheme scheme, int part_bits,
                         const LevelTable* table) {
  RoundedBlock block = {};
  int32_t largest = 0;  // as an integer, a NaN's magnitude is the greatest
  for (int i = 0; i < block_size(scheme); ++i) {
    largest = std::max(largest, std::bit_cast<int32_t>(values[i]) & 0x7FFFFFFF);
  }
  // Outside these bounds no f16 can be the scale, and inside them no sum overflows.
  if (largest < std::bit_cast<int32_t>(1e-12F)) return block;
  if (largest > std::bit_cast<int32_t>(1e12F)) {
    block.scale = float_to_f16(std::numeric_limits<float>::quiet_NaN());
    return block;
  }

  const auto round = [&]<bool HasOffset, class Levels>(const Levels& levels) {
    if (scheme.part_size == 0) return round_one_level<Levels, HasOffset>(values, levels, block);
    round_two_levels<Levels, HasOffset>(values, levels, scheme.part_size, part_bits, block);
  };
  const EvenLevels even = {four_of(static_cast<float>(-scheme.zero)),
                           four_of(static_cast<float>((1 << scheme.bits) - 1 - scheme.zero))};
  if (table != nullptr) {
    round.operator()<false>(TabledLevels{*table});
  } else if (scheme.has_offsets) {
    round.operator()<true>(even);
  } else {
    round.operator()<false>(even);
  }
  return block;
}

}  // namespace sprat
