#pragma once

#include <optional>

#include "sprat/nn/mlp.h"
#include "sprat/nn/norm.h"
#include "sprat/ops/routing.h"

namespace sprat::nn {

class Experts;

struct ExpertsSpec {
  using Module = Experts;

  int64_t count = 0;
  /// Each expert, which is gated. Its bias setting is the router's too.
  MlpSpec expert;
  ops::RoutingRule routing;
  /// A learned bias steers the choice, and not the weights.
  bool steered = false;
  /// Each expert's weight has a learned factor.
  bool rescaled = false;
  /// An MLP that serves every token, and whether a learned sigmoid weighs it.
  std::optional<MlpSpec> shared;
  bool gates_shared = false;

  bool operator==(const ExpertsSpec&) const = default;
};

/// A mixture of MLPs, of which a router picks a few for each token.
class Experts final : public FeedForward {
 public:
  Experts(const ExpertsSpec& spec, WeightSource& source, const std::string& layer, int64_t width);

  Tensor operator()(const Tensor& x, const Tensor& stream,
                    const UsedAdapters& adapters) const override;
  int64_t bytes() const override;

  Tensor logits(const Tensor& x, const UsedAdapters& adapters) const {
    return router_(x, adapters);
  }
  /// The weighted sum of what the chosen experts make of x, without the shared one.
  Tensor routed(const Tensor& x, const Tensor& logits) const;

 private:
  ExpertsSpec spec_;
  Projection router_;
  Tensor choice_bias_;
  Tensor expert_scales_;
  Projection gate_;
  Projection up_;
  Projection down_;
  std::optional<Mlp> shared_;
  Projection shared_gate_;
};

class ExpertsBesideMlp;

struct ExpertsBesideMlpSpec {
  using Module = ExpertsBesideMlp;

  MlpSpec mlp;
  ExpertsSpec experts;
  NormSpec norm;

  bool operator==(const ExpertsBesideMlpSpec&) const = default;
};

/// Adds an MLP and a mixture. The router and the experts each normalise the stream for themselves,
/// and both results are normalised before they are added.
class ExpertsBesideMlp final : public FeedForward {
 public:
  ExpertsBesideMlp(const ExpertsBesideMlpSpec& spec, WeightSource& source, const std::string& layer,
                   int64_t width);

  Tensor operator()(const Tensor& x, const Tensor& stream,
                    const UsedAdapters& adapters) const override;
  int64_t bytes() const override { return mlp_.bytes() + experts_.bytes(); }

 private:
  Mlp mlp_;
  Experts experts_;
  Norm router_norm_;
  Norm experts_input_norm_;
  Norm mlp_output_norm_;
  Norm experts_output_norm_;
  float router_scale_;
};

}  // namespace sprat::nn
