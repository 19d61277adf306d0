// What the algorithms of ops::PagedAttention share.
#pragma once

#include "sprat/backends/gpu/algorithms/algorithms.h"
#include "sprat/backends/gpu/kernels/paged_attention.h"
#include "sprat/ops/attention.h"

namespace sprat::gpu {

/// With no result, finding or splits yet.
PagedCall paged_call(const ops::PagedAttention& op, Inputs in);

void attend_in_splits(const ops::PagedAttention& op, Inputs in, Outputs out, const Queue& queue,
                      int (*count_splits)(const Card&, const PagedCall&),
                      void (*attend)(const Queue&, const PagedCall&));

template <class Op>
Objection refuse_tq4(const Operator& op, Inputs) {
  if (static_cast<const Op&>(op).layout.type != CacheType::tq4) return {};
  return "a tq4 cache runs only on the CPU";
}

}  // namespace sprat::gpu
