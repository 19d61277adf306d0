#include "sprat/ops/tape.h"

#include <algorithm>
#include <map>

#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/draws.h"
#include "sprat/ops/gradients/history.h"

namespace sprat {
namespace {

constinit thread_local Tape* active_tape = nullptr;
constinit thread_local bool keeps_histories = true;

template <class T>
class ScopedValue {
 public:
  ScopedValue(T& place, T value) : place_(place), before_(std::exchange(place, value)) {}
  ~ScopedValue() { place_ = before_; }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& place_;
  T before_;
};

bool is_listed(const std::vector<size_t>& list, size_t index) {
  return std::ranges::find(list, index) != list.end();
}

}  // namespace

// Without a tape, it lives for one call or walk, and variables and nodes belong to their tensors.
class Tape::State {
 public:
  using Origin = Variable::Origin;

  State() = default;
  explicit State(Tape& tape) : tape_(&tape) {}

  // Calls `work` with the state of this thread's tape, or else with one of no tape.
  template <class Work>
  static auto with_current(const Work& work) {
    if (active_tape != nullptr) return work(*active_tape->state_);
    State untaped;
    return work(untaped);
  }

  void watch(const Tensor& parameter) {
    if (!parameter.defined() || !is_float(parameter.type()) || !parameter.contiguous()) {
      fail(Fault::argument, "only contiguous floats can be watched, and {} is not that",
           Operand(parameter).text());
    }
    if (const auto known = find(parameter).variable) {
      if (known->origin == Origin::watched) return;
      fail(Fault::argument, "cannot watch {}, which a recorded call made",
           parameter.shape().text());
    }
    variables_.add(watched_.emplace_back(parameter), Origin::watched);
  }

  Place find(const Operand& operand) const {
    if (!operand.is_tensor()) return {};
    return tape_ != nullptr ? variables_.find(operand.tensor()) : History::find(operand.tensor());
  }

  size_t size() const { return nodes_.size(); }

  Tensors record(const Operator& op, Inputs in, std::string_view algorithm) {
    const GradientRule* rule = gradient_rule(op.name());
    if (rule != nullptr && rule->compose != nullptr) {
      op.infer(in);
      if (!algorithm.empty()) {
        fail(Fault::argument, "{} cannot be run by a named algorithm under a tape", op.name());
      }
      if (Tensors out = rule->compose(op, in); !out.empty()) return out;
    }

    const NoGrad paused;
    TapeNode node = {.rule = rule};
    bool needed = false;
    for (size_t i = 0; i < in.size(); ++i) {
      const bool written = in[i].is_tensor() && op.writes(i);
      if (written) expect_writable(op, in, in[i].tensor());
      if (node.inputs.emplace_back(written ? Place() : find(in[i])).variable == nullptr) continue;
      needed = true;
      if (rule != nullptr ? is_listed(rule->closed_inputs, i) : makes_floats(op, in)) {
        fail(Fault::unsupported, "{} has no gradient for its input {}, {}", op.name(), i,
             in[i].text());
      }
    }
    if (!needed || rule == nullptr) return call(op, in, algorithm);
    return call_and_append(std::move(node), op, in, algorithm);
  }

  void record_move(const Tensor& source, const Tensor& moved) {
    append({.inputs = {find(source)},
            .outputs = {declare(moved)},
            .backward = [home = &source.device()](const Tensors& arriving) {
              return Tensors{arriving[0].on(*home)};
            }});
  }

  // Where a walk stops: at so many nodes on a tape, or else at the variables before a serial.
  struct Mark {
    size_t nodes = 0;
    int64_t serial = 0;
  };

  // Sends a gradient to `result`, and walks back.
  void backward(const Tensor& result, const Tensor& arriving, Mark until, bool retain = false) {
    const NoGrad paused;
    if (!result.defined() ||
        (arriving.defined() ? arriving.shape() != result.shape() : result.shape().count() != 1)) {
      fail(Fault::argument, "the gradient of {} should have its shape, and is {}",
           Operand(result).text(), Operand(arriving).text());
    }
    const Place place = find(result);
    const Tensor first =
        arriving.defined() ? arriving : ops::filled(result.shape(), 1, result.device());
    if (tape_ == nullptr) nodes_ = History::gather(place.variable, until.serial, retain);
    send(place, first);
    while (nodes_.size() > until.nodes) {
      const TapeNode node = std::move(nodes_.back());
      nodes_.pop_back();
      pass(node);
    }
  }

  Tensors recomputed(const std::function<Tensors()>& block) {
    const size_t first = nodes_.size();
    const int64_t first_serial = Variable::next_serial();
    const Draws draws = Draws::current();
    Tensors out = block();

    TapeNode node = {.block = [block, draws] {
      const Draws::Rewound rewound(draws);
      return block();
    }};
    for (const TapeNode& inner : std::span(nodes_).subspan(first)) {
      forget_outputs(inner);
      std::ranges::copy_if(inner.saved, std::back_inserter(node.saved), &Extent::alive);
    }
    if (nodes_.size() == first) return out;
    nodes_.resize(first);
    for (const Tensor& output : out) {
      auto variable = find(output).variable;
      // One that is older than the block, or returned twice, already has its node.
      if (variable && (variable->serial < first_serial || variable->origin != Origin::forgotten)) {
        variable = nullptr;
      }
      if (variable) variable->origin = Origin::recorded;
      node.outputs.push_back(variable);
    }
    nodes_.push_back(std::move(node));
    return out;
  }

  Tensor sum_of_losses(int64_t count, FunctionRef<Tensor(int64_t)> loss) {
    Detour detour = {Variable::next_serial()};
    Tensor total;
    for (int64_t i = 0; i < count; ++i) {
      const ScopedValue<Detour*> diverted(detour_, &detour);
      const Mark before = {nodes_.size(), detour.first_serial};
      const Tensor part = loss(i);
      backward(part, {}, before);
      const NoGrad paused;
      total = total.defined() ? ops::added(total, part) : ops::copied(part);
    }
    if (detour.sums.empty()) return total;

    TapeNode node = {.outputs = {declare(total)}};
    Tensors slopes;
    for (auto& [serial, held] : detour.sums) {
      node.inputs.push_back(Place::whole(held.first));
      slopes.push_back(held.second.take().reshaped(held.first->shape));
    }
    node.backward = [slopes](const Tensors& arriving) {
      Tensors scaled = slopes;
      for (Tensor& slope : scaled) slope = ops::multiplied(slope, arriving[0]);
      return scaled;
    };
    append(std::move(node));
    return total;
  }

 private:
  // Holds back the gradients of the variables before a serial, until their scale is known.
  struct Detour {
    int64_t first_serial;
    std::map<int64_t, std::pair<std::shared_ptr<Variable>, GradientSum>> sums;
  };

  static bool makes_floats(const Operator& op, Inputs in) {
    const std::vector<TensorType> types = op.infer(in);
    return types.empty() || std::ranges::any_of(types, is_float, &TensorType::type);
  }

  std::shared_ptr<Variable> declare(const Tensor& made) {
    return tape_ != nullptr ? variables_.add(made, Origin::recorded) : History::declare(made);
  }

  void append(TapeNode node) {
    if (tape_ == nullptr) return History::give_to_outputs(std::move(node));
    nodes_.push_back(std::move(node));
  }

  static void forget_outputs(const TapeNode& node) {
    for (const auto& output : node.outputs) {
      if (output) output->origin = Origin::forgotten;
    }
  }

  void expect_writable(const Operator& op, Inputs in, const Tensor& target) const {
    // Such as an optimiser's step: constants may be written to a leaf.
    const auto constant = [&](const Operand& input) {
      return !find(input).variable || &input.tensor() == &target;
    };
    if (tape_ == nullptr && History::is_leaf(target) && std::ranges::all_of(in, constant)) return;
    const Extent extent(target);
    const auto saves_it = [&](const TapeNode& node) {
      return std::ranges::any_of(
          node.saved, [&](const Extent& saved) { return saved.overlaps(extent) && saved.alive(); });
    };
    const bool needs = find(target).variable != nullptr;
    if (needs || std::ranges::any_of(nodes_, saves_it)) {
      fail(Fault::argument, "{} cannot write to {}, which {} a gradient; copy it first", op.name(),
           Operand(target).text(), needs ? "needs" : "was saved for");
    }
  }

  Tensors call_and_append(TapeNode node, const Operator& op, Inputs in,
                          std::string_view algorithm) {
    std::vector<Operand> before(in.begin(), in.end());
    Tensors copies(in.size());
    std::vector<const Tensor*> targets;
    for (size_t i = 0; i < in.size(); ++i) {
      if (!in[i].is_tensor() || !op.writes(i)) continue;
      if (!targets.emplace_back(&in[i].tensor())->contiguous()) {
        fail(Fault::unsupported, "{} has no gradient when it writes to a strided view", op.name());
      }
      if (node.rule->reads_targets) before[i] = copies[i] = ops::copied(in[i].tensor());
    }
    Tensors out = call(op, in, algorithm);

    Recording recording = {before, out, node.inputs};
    node.backward = node.rule->record(op, recording);
    node.saved = std::move(recording.saved);
    // Only now, so that an output which was saved does not keep its own history alive.
    for (const Tensor& made : out) node.outputs.push_back(declare(made));
    for (const Tensor* made : targets) node.outputs.push_back(declare(*made));
    append(std::move(node));
    return out;
  }

  void send(const Place& place, const Tensor& gradient) {
    const auto& variable = place.variable;
    if (!variable || !gradient.defined()) return;
    if (variable->origin == Origin::forgotten) {
      fail(Fault::argument,
           "no gradient can pass through {}: it was made before the last walk, or in a recomputed "
           "block that did not return it",
           variable->shape.text());
    }
    if (detour_ == nullptr || variable->serial >= detour_->first_serial) {
      return variable->gradient.add(place, gradient);
    }
    auto& [held, sum] = detour_->sums[variable->serial];
    held = variable;
    sum.add(place, gradient);
  }

  void pass(const TapeNode& node) {
    if (tape_ != nullptr) forget_outputs(node);
    Tensors arriving(node.outputs.size());
    for (size_t i = 0; i < arriving.size(); ++i) {
      if (node.outputs[i]) arriving[i] = node.outputs[i]->gradient.take();
      if (!arriving[i].defined()) continue;
      arriving[i] = arriving[i].reshaped(node.outputs[i]->shape);
      if (node.rule != nullptr && is_listed(node.rule->closed_outputs, i)) {
        fail(Fault::unsupported, "{} has no gradient for its output {}", node.rule->op, i);
      }
    }
    if (std::ranges::none_of(arriving, &Tensor::defined)) return;
    if (node.block) return run_again(node.block, arriving);
    const Tensors leaving = node.backward(arriving);
    for (size_t i = 0; i < leaving.size(); ++i) send(node.inputs[i], leaving[i]);
  }

  // The block's calls join the end of the tape, where the walk finds them next.
  void run_again(const std::function<Tensors()>& block, const Tensors& arriving) {
    const Tensors out = [&] {
      const ScopedValue<Tape*> resumed(active_tape, tape_);
      return block();
    }();
    for (size_t i = 0; i < arriving.size(); ++i) {
      if (!arriving[i].defined()) continue;
      const auto variable = i < out.size() ? find(out[i]).variable : nullptr;
      if (!variable || variable->shape != arriving[i].shape()) {
        fail(Fault::argument, "a recomputed block gave another output {} the second time", i);
      }
      send(Place::whole(variable), arriving[i]);
    }
  }

  Tape* tape_ = nullptr;
  Variables variables_;
  Tensors watched_;
  std::vector<TapeNode> nodes_;
  Detour* detour_ = nullptr;
};

NoGrad::NoGrad()
    : paused_(std::exchange(active_tape, nullptr)),
      kept_histories_(std::exchange(keeps_histories, false)) {}

NoGrad::~NoGrad() {
  active_tape = paused_;
  keeps_histories = kept_histories_;
}

Tape::Tape() : state_(std::make_unique<State>(*this)) {
  if (active_tape != nullptr) fail(Fault::argument, "this thread has a tape already; pause it");
  active_tape = this;
}

Tape::~Tape() {
  if (active_tape == this) active_tape = nullptr;
}

Tape* Tape::active() { return active_tape; }

void Tape::watch(const Tensor& parameter) { state_->watch(parameter); }

bool Tape::needs_gradient(const Tensor& tensor) const {
  return state_->find(tensor).variable != nullptr;
}

int64_t Tape::size() const { return static_cast<int64_t>(state_->size()); }

void Tape::backward(const Tensor& result, const Tensor& arriving) {
  if (!needs_gradient(result)) {
    fail(Fault::argument, "{} depends on no watched tensor", Operand(result).text());
  }
  state_->backward(result, arriving, {});
}

Tensor Tape::gradient(const Tensor& watched) {
  if (watched.defined() && watched.shape().count() == 0) {
    return {DType::f32, watched.shape(), watched.device()};
  }
  const Place place = state_->find(watched);
  if (!place.variable || place.variable->origin != Variable::Origin::watched ||
      !watched.contiguous()) {
    fail(Fault::argument, "{} is not watched, so its gradient is not kept",
         Operand(watched).text());
  }
  const Tensor sum = place.variable->gradient.lend();
  if (!sum.defined()) return ops::filled(watched.shape(), 0, watched.device());
  return sum.rows(place.offset, watched.shape().count()).reshaped(watched.shape());
}

bool Tape::records(Inputs in) {
  if (active_tape != nullptr) return true;
  const auto needs = [](const Operand& input) {
    return input.is_tensor() && input.tensor().variable() && input.tensor().requires_grad();
  };
  return keeps_histories && std::ranges::any_of(in, needs);
}

Tensors Tape::record(const Operator& op, Inputs in, std::string_view algorithm) {
  return State::with_current([&](State& state) { return state.record(op, in, algorithm); });
}

Tensor Tensor::on(Device& device) const {
  if (!defined() || device_ == &device) return *this;
  if (active_tape == nullptr && !keeps_histories) return copied_to(device);
  return Tape::State::with_current([&](Tape::State& state) {
    if (!state.find(*this).variable) return copied_to(device);
    const Tensor source = contiguous_ ? *this : ops::cloned(*this);
    Tensor moved = source.copied_to(device);
    state.record_move(source, moved);
    return moved;
  });
}

Tensor Tensor::detach() const {
  Tensor plain = *this;
  plain.variable_ = nullptr;
  if (active_tape == nullptr || !active_tape->needs_gradient(plain)) return plain;
  const NoGrad paused;
  return ops::cloned(plain);  // a tape would know a view by its memory
}

void Tensor::backward(const Tensor& gradient, bool retain_graph) const {
  if (!requires_grad()) {
    fail(Fault::argument,
         "backward: {} was computed from no tensor that requires a gradient, or with gradients off",
         Operand(*this).text());
  }
  if (!gradient.defined() && shape_.count() != 1) {
    fail(Fault::argument, "backward: expected one element, not {}; take its sum or mean first",
         shape_.text());
  }
  const NoGrad paused;
  Tape::State().backward(*this, gradient.defined() ? ops::copied(gradient.on(*device_)) : gradient,
                         {}, retain_graph);
}

Tensors recomputed(const std::function<Tensors()>& block) {
  return active_tape != nullptr ? active_tape->state_->recomputed(block) : block();
}

Tensor sum_of_losses(int64_t count, FunctionRef<Tensor(int64_t)> loss) {
  if (active_tape != nullptr || keeps_histories) {
    return Tape::State::with_current(
        [&](Tape::State& state) { return state.sum_of_losses(count, loss); });
  }
  Tensor total;
  for (int64_t i = 0; i < count; ++i) total = ops::added(total, loss(i));
  return total;
}

}  // namespace sprat
