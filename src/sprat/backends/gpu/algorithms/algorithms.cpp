#include "sprat/backends/gpu/algorithms/algorithms.h"

namespace sprat::gpu {

static_assert(element_of(DType::f16) == Element::f16 && element_of(DType::i32) == Element::i32 &&
              element_of(DType::i8) == Element::i8 && element_of(DType::bf16) == Element::bf16);

void add_shared_algorithms(Algorithms& all) {
  add_columns(all);
  add_elementwise(all);
  add_general(all);
  add_reorders(all);
  add_rotations(all);
  add_top_token(all);
  add_recurrences(all);
  add_routing(all);
  add_dense_attention(all);
  add_gemms(all);
  add_norms(all);
  add_paged_attention(all);
  add_products(all);
  add_reductions(all);
  add_updates(all);
  add_losses(all);
  add_scatter(all);
  add_convolutions(all);
  add_images(all);
}

}  // namespace sprat::gpu
