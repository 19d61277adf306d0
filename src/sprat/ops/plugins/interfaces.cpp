#include "sprat/ops/plugins/interfaces.h"

#include "sprat/ops/convolution.h"
#include "sprat/ops/elementwise.h"
#include "sprat/ops/flash_attention.h"
#include "sprat/ops/gemm.h"
#include "sprat/ops/grouped_linear.h"
#include "sprat/ops/linear.h"
#include "sprat/ops/norm.h"
#include "sprat/ops/pooling.h"

namespace sprat {
namespace {

using namespace ops;

template <class... Places>
constexpr bool in_order(Places... places) {
  int next = 0;
  return ((static_cast<int>(places) == next++) && ...);
}

// Plug-ins that are already built count on these places. A new input goes last, and is optional.
static_assert(in_order(Linear::x, Linear::first_weight, Linear::first_bias));
static_assert(in_order(GatedLinear::x, GatedLinear::gate, GatedLinear::gate_bias, GatedLinear::up,
                       GatedLinear::up_bias));
static_assert(in_order(GroupedLinear::x, GroupedLinear::starts, GroupedLinear::weight,
                       GroupedLinear::bias, GroupedLinear::up, GroupedLinear::up_bias));
static_assert(in_order(Norm::x, Norm::addend, Norm::weight, Norm::bias));
static_assert(in_order(Gate::gates, Gate::values));
static_assert(in_order(ScaledSum::a, ScaledSum::b));
static_assert(in_order(Conv2d::x, Conv2d::weight, Conv2d::bias));
static_assert(in_order(Gemm::a, Gemm::b, Gemm::c, Gemm::bias));
static_assert(in_order(DenseAttention::q, DenseAttention::k, DenseAttention::v,
                       DenseAttention::mask, DenseAttention::starts, DenseAttention::head_map,
                       FlashAttentionBackward::result, FlashAttentionBackward::log_sum_exp,
                       FlashAttentionBackward::result_gradient));

NamedSetting named(std::string_view name, double value) { return {name, value}; }

NamedSetting named(Activation activation) {
  const auto text = [&] {
    switch (activation) {
      case Activation::none: break;
      case Activation::silu: return "silu";
      case Activation::gelu: return "gelu";
      case Activation::gelu_tanh: return "gelu_tanh";
      case Activation::sigmoid: return "sigmoid";
      case Activation::clamped_swish: return "clamped_swish";
    }
    return "none";
  };
  return {"activation", text()};
}

NamedSettings settings_of(const Linear& op) {
  return {named(op.activation), named("has_outliers", op.has_outliers)};
}
NamedSettings settings_of(const GatedLinear& op) { return {named(op.activation)}; }
NamedSettings settings_of(const GroupedLinear& op) { return {named(op.activation)}; }
NamedSettings settings_of(const Gate& op) { return {named(op.activation)}; }
NamedSettings settings_of(const ScaledSum& op) { return {named("scale", op.scale)}; }
NamedSettings settings_of(const Norm& op) {
  return {named("subtract_mean", op.centred), named("epsilon", op.epsilon)};
}
NamedSettings settings_of(const Gemm& op) {
  return {named("alpha", op.alpha), named("beta", op.beta)};
}
NamedSettings settings_of(const DenseAttention& op) {
  return {named("scale", op.scoring.scale), named("causal", op.causal),
          named("cap", op.scoring.cap), named("window", static_cast<double>(op.scoring.window))};
}

NamedSettings settings_of(const Conv2d& op) {
  constexpr const char* modes[] = {"zeros", "reflect", "replicate", "circular"};
  const auto& [down, across, groups, mode] = op.conv;
  return {named("stride_h", down.stride),
          named("stride_w", across.stride),
          named("dilation_h", down.dilation),
          named("dilation_w", across.dilation),
          named("pad_top", down.before),
          named("pad_bottom", down.after),
          named("pad_left", across.before),
          named("pad_right", across.after),
          named("groups", groups),
          {"padding_mode", modes[static_cast<int>(mode)]}};
}
NamedSettings settings_of(const Pool2d& op) {
  const auto& [kind, down, across, ceil_mode, counts_padding, divisor] = op.pool;
  return {{"kind", kind == PoolSettings::Kind::max ? "max" : "average"},
          named("adaptive", down.count != 0),
          named("kernel_h", down.size),
          named("kernel_w", across.size),
          named("stride_h", down.stride),
          named("stride_w", across.stride),
          named("dilation_h", down.dilation),
          named("dilation_w", across.dilation),
          named("pad_h", down.padding),
          named("pad_w", across.padding),
          named("count_include_pad", counts_padding),
          named("divisor", divisor)};
}

bool is_fused_conv(const Operator& op, Inputs in) {
  const Conv2d::Options& options = static_cast<const Conv2d&>(op).options;
  return options.rectifier != Rectifier::none || options.channels_last ||
         in[Conv2d::addend].present();
}

bool is_unusual_pool(const Operator& op, Inputs /*in*/) {
  const auto& pooling = static_cast<const Pool2d&>(op);
  return pooling.options.channels_last || pooling.options.indices ||
         (pooling.pool.down.count == 0) != (pooling.pool.across.count == 0);
}

template <class Op>
constexpr PluginInterface interface_of(void (*check_indices)(Inputs) = nullptr,
                                       bool (*asks_more)(const Operator&, Inputs) = nullptr) {
  return {Op::id, [](const Operator& op) { return settings_of(static_cast<const Op&>(op)); },
          check_indices, asks_more};
}

void check_attention_indices(Inputs in) {
  DenseAttention::sequences(in);
  DenseAttention::key_heads(in);
}

}  // namespace

std::span<const PluginInterface> plugin_interfaces() {
  static constexpr PluginInterface all[] = {
      interface_of<Conv2d>(nullptr, is_fused_conv),
      interface_of<FlashAttention>(check_attention_indices),
      interface_of<FlashAttentionBackward>(check_attention_indices),
      interface_of<Gate>(),
      interface_of<GatedLinear>(),
      interface_of<Gemm>(),
      interface_of<GroupedLinear>([](Inputs in) { GroupedLinear::checked_starts(in); }),
      interface_of<Linear>(),
      interface_of<Norm>(),
      interface_of<Pool2d>(nullptr, is_unusual_pool),
      interface_of<ScaledSum>(),
  };
  return all;
}

}  // namespace sprat
