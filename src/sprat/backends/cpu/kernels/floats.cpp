// The table of float kernels.
#include "sprat/backends/cpu/kernels/attention.h"
#include "sprat/backends/cpu/kernels/float_products.h"
#include "sprat/backends/cpu/kernels/rows.h"

namespace sprat::cpu::SPRAT_ISA {

extern constinit const FloatKernels floats = {
    .fused = fused,
    .multiply_f32 = walk_panels<FloatTile<float>>,
    .multiply_f16 = walk_panels<FloatTile<F16>>,
    .multiply_bf16 = walk_panels<FloatTile<Bf16>>,
    .add = add_to_row,
    .activate = activate_row,
    .norm = norm_row,
    .rotate = rotate_head,
    .cache_f32 = {store_head<float>, attend_span<float>},
    .cache_f16 = {store_head<F16>, attend_span<F16>},
    .merge = merge_partials,
};

}  // namespace sprat::cpu::SPRAT_ISA
