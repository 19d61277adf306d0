#include "sprat/backends/builtins.h"

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/backends/cpu/images/kept_filters.h"
#include "sprat/ops/activate.h"
#include "sprat/ops/attention.h"
#include "sprat/ops/channels.h"
#include "sprat/ops/columns.h"
#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/cross_entropy.h"
#include "sprat/ops/dropout.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/elementwise_backward.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/gated_delta_backward.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/general.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/norm_backward.h"
#include "sprat/ops/pooling.h"
#include "sprat/ops/recurrent.h"
#include "sprat/ops/reorder.h"
#include "sprat/ops/rotate.h"
#include "sprat/ops/rotations.h"
#include "sprat/ops/route_backward.h"
#include "sprat/ops/routing.h"
#include "sprat/ops/scatter.h"
#include "sprat/ops/take_rows.h"
#include "sprat/ops/top_token.h"
#include "sprat/ops/updates.h"
#include "sprat/ops/widened_linear.h"

namespace sprat {
namespace {

template <class... Ops>
void add_references() {
  const auto run = [](const Operator& op, Inputs in, Outputs out) { op.reference(in, out); };
  (registry().add(make_algorithm<Ops>("reference", {.tag = "float64"}, run)), ...);
}

}  // namespace

void register_builtins() {
  [[maybe_unused]] static const bool registered = [] {
    const cpu::InstructionSet& set = cpu::chosen_instruction_set();
    add_references<ops::CausalConv, ops::Clamp, ops::Copy, ops::FlashAttention,
                   ops::FlashAttentionBackward, ops::Fold, ops::Gate, ops::GatedDelta,
                   ops::GatedLinear, ops::GatherColumns, ops::Gemm, ops::GroupedLinear,
                   ops::HeadwiseLinear, ops::JoinColumns, ops::LastToken, ops::Linear, ops::Norm,
                   ops::PagedAttention, ops::Permute, ops::RotateAndStore, ops::Rotations,
                   ops::Route, ops::ScaledSum, ops::SliceColumns, ops::SoftCap, ops::TakeRows,
                   ops::TopToken, ops::Unfold, ops::Unpermute>();
    add_references<ops::Activate, ops::AdamWUpdate, ops::BinaryCrossEntropy, ops::ClampBackward,
                   ops::CrossEntropy, ops::CrossEntropyBackward, ops::Dropout, ops::GateBackward,
                   ops::GatedDeltaBackward, ops::LinearBackward, ops::NormBackward, ops::Rotate,
                   ops::RouteBackward, ops::ScatterColumns, ops::ScatterRows, ops::SgdUpdate,
                   ops::SoftCapBackward, ops::SumSquares, ops::WidenedLinear>();
    add_references<ops::Binary, ops::Convert, ops::Reduce, ops::Unary>();
    add_references<ops::Conv2d, ops::ConvInputGradient, ops::ConvWeightGradient, ops::JoinChannels,
                   ops::Pool2d, ops::Pool2dBackward, ops::ScaleChannels>();
    for (Algorithm& algorithm : cpu::algorithms(set)) registry().add(std::move(algorithm));
    registry().use_tuning(read_tuning(set.name));
    return true;
  }();
}

void release_kept_filters() { cpu::forget_dead_filters(); }

std::string_view cpu_instruction_set() { return cpu::chosen_instruction_set().name; }

}  // namespace sprat
