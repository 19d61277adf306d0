#include "sprat/nn/causal_conv.h"

#include "sprat/ops/call.h"
#include "sprat/ops/recurrent.h"

namespace sprat::nn {

CausalConv::CausalConv(WeightSource& source, const std::string& name, int64_t channels,
                       int64_t taps, bool biased)
    : bias_(biased ? source.vector(name + ".bias", channels) : Tensor()) {
  std::vector<float> by_channel;
  const Tensor stored = source.vector(name + ".weight", Rows::stacked(channels, taps));
  stored.copy_to_host(by_channel);
  std::vector<float> by_tap(by_channel.size());
  for (int64_t i = 0; i < channels * taps; ++i)
    by_tap[i % taps * channels + i / taps] = by_channel[i];
  weight_ = Tensor::of(by_tap, stored.device()).reshaped({taps, channels});
}

Tensor CausalConv::operator()(const Tensor& x, Activation activation, const Step& step) const {
  const GroupAccess& access = step.access();
  const Tensor states = step.states(0, weight_.shape().count() - weight_.shape()[1]);
  return call(ops::CausalConv(activation),
              {x, states, access.reads, access.writes, weight_, bias_})[0];
}

}  // namespace sprat::nn
