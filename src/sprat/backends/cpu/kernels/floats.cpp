// The tables of float kernels.
#include "sprat/backends/cpu/kernels/attention.h"
#include "sprat/backends/cpu/kernels/float_products.h"
#include "sprat/backends/cpu/kernels/matrices.h"
#include "sprat/backends/cpu/kernels/recurrences.h"
#include "sprat/backends/cpu/kernels/rows.h"
#include "sprat/backends/cpu/kernels/score_tiles.h"
#include "sprat/backends/cpu/kernels/strip_products.h"
#include "sprat/backends/cpu/kernels/thin_products.h"
#include "sprat/backends/cpu/kernels/training_rows.h"
#include "sprat/backends/cpu/kernels/widening.h"

namespace sprat::cpu::SPRAT_ISA {
namespace {

int32_t read_memory(const std::byte* start, int64_t bytes, int streams, int prefetch_distance) {
  Ints digest = {};
  for (const std::byte* line = start; line < start + bytes; line += line_bytes) {
    for (int stream = 0; stream < streams; ++stream) {
      if (prefetch_distance > 0) prefetch(line + stream * bytes + prefetch_distance);
#pragma GCC unroll 4
      for (int part = 0; part < parts; ++part)
        digest |= read<Ints>(line + stream * bytes + part * sizeof digest);
    }
  }
  return largest_lane(digest);
}

}  // namespace

extern constinit const FloatKernels floats = {
    .fused = fused,
    .strip_width = strip_width,
    .multiply_f32 = walk_panels<FloatTile<float>>,
    .multiply_f16 = walk_panels<FloatTile<F16>>,
    .multiply_bf16 = walk_panels<FloatTile<Bf16>>,
    .scaled_sum = scaled_sum,
    .add_weighted = add_weighted,
    .activate = activate_row,
    .soft_cap = soft_cap,
    .convolve = convolve,
    .delta_rule = delta_rule,
    .norm = norm_row,
    .rotate = rotate_head,
    .store_f32 = store_head<float>,
    .store_f16 = store_head<F16>,
    .attend_f32 = attend_span<FloatPages<float>>,
    .attend_f16 = attend_span<FloatPages<F16>>,
    .attend_i8 = attend_span<QuantisedPages>,
    .attend_tq4 = attend_span<TurboPages>,
    .merge = merge_partials,
    .copy_matrix = copy_matrix,
    .multiply_matrices = multiply_matrices,
    .pack_strips = pack_strips,
    .multiply_strips = multiply_strips,
    .multiply_thin = multiply_thin,
    .weigh_rows = weigh_rows,
    .survey_mask = survey_mask,
    .add_mask = add_mask,
    .weigh_scores = weigh_scores,
    .differentiate_scores = differentiate_scores,
    .read_memory = read_memory,
};

extern constinit const TrainingKernels training = {
    .widen = widen_panel,
    .gate_backward = gate_backward,
    .soft_cap_backward = soft_cap_backward,
    .norm_backward = norm_backward,
    .update_matrix = update_matrix,
    .drop_out = drop_out,
    .sum_exponentials = sum_exponentials,
    .weigh_exponentials = weigh_exponentials,
    .sum_squares = sum_squares,
    .adamw = adamw,
};

}  // namespace sprat::cpu::SPRAT_ISA
