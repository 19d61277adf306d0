#include "sprat/backends/gpu/kernels/product_grid.h"
#include "sprat/backends/gpu/kernels/take_rows.h"
#include "sprat/backends/vulkan/launch.h"
#include "sprat/base/sizes.h"

namespace sprat::gpu {

static Arguments members_of(const WeightFormat& format) {
  return {format.levels, format.unit, format.panel_bytes};
}

static Arguments members_of(const Product& product) {
  return {product.panels, product.biases, product.result, product.rows, product.end_unit};
}

namespace {

static_assert(panel_rows == 16 && group_size == 32 && line_bytes == 64, "as in packing.glsl");

constexpr int tile_rows = 64;
constexpr int tile_panels = 4;

// The constants of packing.glsl.
std::vector<int32_t> packing_of(const WeightFormat& format) {
  const Scheme scheme = format.scheme < 0 ? Scheme() : schemes::all[format.scheme];
  const BlockLayout layout = block_layout(scheme);
  return {static_cast<int>(format.element),
          scheme.bits,
          scheme.zero,
          scheme.part_size,
          scheme.has_offsets,
          scheme.has_table,
          scheme.exponent_scale,
          scheme.narrow_parts,
          block_size(scheme) / group_size,
          layout.offsets,
          layout.part_scales,
          layout.part_offsets,
          layout.codes,
          layout.bytes,
          layout.low_bits};
}

template <int SliceSize>
void launch_products(const Queue& queue, std::string_view name, int threads, ProductCall call,
                     int unit_panels) {
  Shader shader = {name, packing_of(call.format), threads};
  shader.constants.push_back(SliceSize);
  const int slices = slice_count<SliceSize>(call);
  const int64_t units = cut_into_units(call, unit_panels);
  launch_groups(
      queue, shader, units * slices,
      {call.products, call.x, call.starts, call.format, call.activation, call.has_outliers,
       call.gated(), call.x_rows, call.columns, call.matrices, slices, unit_panels});
}

}  // namespace

// Four threads take a group of columns, and should each have one or two.
void multiply_by_dots(const Queue& queue, ProductCall call) {
  const std::string_view name = call.format.scheme < 0 ? "float_dots" : "integer_dots";
  const int threads = call.columns <= 1024 ? 64 : 256;
  const int unit_panels = call.gated() ? 2 : 1;
  if (call.x_rows <= call.matrices)
    return launch_products<1>(queue, name, threads, call, unit_panels);
  launch_products<4>(queue, name, threads, call, unit_panels);
}

int tile_product_bytes() { return 17 << 10; }

int64_t tile_scratch_bytes(const Card&, ProductCall) { return 0; }

void multiply_by_tiles(const Queue& queue, ProductCall call, void* /*scratch*/) {
  launch_products<tile_rows>(queue, "tile_products", 256, call, tile_panels);
}

void take_weight_rows(const Queue& queue, const TakeCall& call) {
  launch_items(queue, {"take_weight_rows", packing_of(call.format)},
               call.count * ceil_div(call.width, quad_size),
               {call.table, call.indices, call.result, call.table_rows, call.width, call.first_row,
                call.count, call.format});
}

void take_tensor_rows(const Queue& queue, const TakeCall& call) {
  const bool by_words = (reinterpret_cast<uintptr_t>(call.table) |
                         reinterpret_cast<uintptr_t>(call.result) | call.width) %
                            4 ==
                        0;
  const int64_t pieces = by_words ? call.width / 4 : call.width;
  launch_items(
      queue, {"take_tensor_rows"}, call.count * pieces,
      {call.table, call.indices, call.result, call.table_rows, pieces, call.count, by_words});
}

}  // namespace sprat::gpu
