// The filters of frozen convolutions, kept in the layouts that algorithms gave them.
#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/tensor/tensor.h"

namespace sprat::cpu {

/// What `make` gave for this weight and layout before, or gives now. It is kept until the weight
/// has gone and forget_dead_filters() is called, as it is whenever something new is kept.
Tensor kept_filters(const Tensor& weight, const std::string& layout, FunctionRef<Tensor()> make);

void forget_dead_filters();

}  // namespace sprat::cpu
