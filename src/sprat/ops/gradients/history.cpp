#include "sprat/ops/gradients/history.h"

#include <mutex>
#include <unordered_set>

#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

struct LiveHistories {
  std::mutex mutex;
  std::list<History*> all;
};

LiveHistories& live_histories() {
  static auto* live = new LiveHistories;  // outlives every tensor, static ones too
  return *live;
}

// The nodes that the outermost ~History of this thread has yet to destroy.
constinit thread_local std::vector<TapeNode>* dying_nodes = nullptr;

// The variable of a tensor that is a whole leaf.
Variable& leaf_variable(const Tensor& tensor, std::string_view asked) {
  const auto& variable = tensor.variable();
  if (!History::is_leaf(tensor) || !tensor.contiguous() ||
      tensor.shape().count() != variable->shape.count()) {
    fail(Fault::argument, "{}: {} is not a leaf but {}", asked, Operand(tensor).text(),
         variable ? "a result or a view; detach it first" : "a constant; call requires_grad_()");
  }
  return *variable;
}

}  // namespace

History::History(TapeNode node)
    : node_(std::move(node)),
      outputs_(node_.outputs.begin(), node_.outputs.end()),
      saved_(std::move(node_.saved)) {
  node_.outputs.clear();
  const std::lock_guard lock(live_histories().mutex);
  entry_ = live_histories().all.insert(live_histories().all.end(), this);
}

History::~History() {
  {
    const std::lock_guard lock(live_histories().mutex);
    live_histories().all.erase(entry_);
  }
  // A long chain of calls would overflow the stack if each destroyed the one before it.
  if (dying_nodes != nullptr) {
    dying_nodes->push_back(std::move(node_));
    return;
  }
  std::vector<TapeNode> waiting;
  dying_nodes = &waiting;
  node_ = {};
  while (!waiting.empty()) {
    const TapeNode last = std::move(waiting.back());
    waiting.pop_back();
  }
  dying_nodes = nullptr;
}

Place History::find(const Tensor& tensor) {
  return tensor.requires_grad() ? Place::of(tensor, tensor.variable()) : Place();
}

bool History::is_leaf(const Tensor& tensor) {
  return tensor.variable() && tensor.variable()->origin != Variable::Origin::recorded;
}

Tensor History::lend_gradient(const Tensor& leaf) {
  const Tensor sum = leaf_variable(leaf, "a parameter").gradient.lend();
  return sum.defined() ? sum.reshaped(leaf.shape()) : sum;
}

std::shared_ptr<Variable> History::declare(const Tensor& made) {
  if (!is_float(made.type())) return nullptr;
  made.set_variable(Variable::of(made, Variable::Origin::recorded));
  return made.variable();
}

void History::give_to_outputs(TapeNode node) {
  const auto outputs = node.outputs;
  const auto history = std::make_shared<History>(std::move(node));
  for (const auto& output : outputs) {
    if (output) output->history = history;
  }
}

std::vector<TapeNode> History::gather(const std::shared_ptr<Variable>& result, int64_t first_serial,
                                      bool retained) {
  std::map<int64_t, std::shared_ptr<History>> in_order;
  std::unordered_set<const History*> seen;
  for (std::vector waiting = {result.get()}; !waiting.empty();) {
    const Variable* variable = waiting.back();
    waiting.pop_back();
    if (variable == nullptr || variable->origin != Variable::Origin::recorded ||
        variable->serial < first_serial) {
      continue;
    }
    if (!variable->history) {
      fail(Fault::argument,
           "backward: an earlier backward() freed what made {}; detach that tensor, add the "
           "losses, or retain the graph",
           variable->shape.text());
    }
    if (variable->history->spoilt_) {
      fail(Fault::argument,
           "backward: a tensor that {} was made from has since been written to, as by an "
           "optimiser's step; compute it again",
           variable->shape.text());
    }
    if (!seen.insert(variable->history.get()).second) continue;
    in_order[variable->serial] = variable->history;
    for (const Place& input : variable->history->node_.inputs) {
      waiting.push_back(input.variable.get());
    }
  }

  std::vector<TapeNode> nodes;
  for (const auto& [serial, history] : in_order) {
    TapeNode& node = nodes.emplace_back(retained ? history->node_ : std::move(history->node_));
    for (const auto& output : history->outputs_) {
      const auto& variable = node.outputs.emplace_back(output.lock());
      if (variable && !retained) variable->history = nullptr;
    }
  }
  return nodes;
}

void History::note_write(const Tensor& target) {
  const Extent written(target);
  const auto overlaps = [&](const Extent& saved) { return saved.overlaps(written); };
  const std::lock_guard lock(live_histories().mutex);
  for (History* history : live_histories().all) {
    if (std::ranges::any_of(history->saved_, overlaps)) history->spoilt_ = true;
  }
}

Tensor Tensor::requires_grad_(bool wanted) {
  if (!variable_ && !wanted) return *this;
  if (!variable_) {
    if (!defined() || !is_float(type_) || !contiguous_) {
      fail(Fault::argument, "requires_grad_: expected contiguous floats, not {}{}",
           Operand(*this).text(), contiguous_ ? "" : ", which is a strided view; clone it first");
    }
    variable_ = Variable::of(*this, Variable::Origin::watched);
  }
  if (wanted != requires_grad()) {
    leaf_variable(*this, "requires_grad_").origin =
        wanted ? Variable::Origin::watched : Variable::Origin::frozen;
  }
  return *this;
}

bool Tensor::requires_grad() const {
  return variable_ && variable_->origin != Variable::Origin::frozen;
}

Tensor Tensor::grad() const {
  if (!variable_) return {};
  const Tensor sum = leaf_variable(*this, "grad").gradient.own();
  return sum.defined() ? sum.reshaped(shape_) : sum;
}

void Tensor::set_grad(const Tensor& gradient) const {
  if (!variable_ && !gradient.defined()) return;
  GradientSum& sum = leaf_variable(*this, "set_grad").gradient;
  if (gradient.defined() &&
      (!is_float(gradient.type()) || gradient.shape() != shape_ || gradient.device_ != device_)) {
    fail(Fault::argument, "set_grad: expected floats {} on {}, not {} on {}", shape_.text(),
         device_->name(), Operand(gradient).text(), gradient.device().name());
  }
  const NoGrad paused;
  sum = {};
  if (gradient.defined())
    sum.add(Place::whole(variable_), ops::dense(gradient.detach()).reshaped(variable_->shape));
}

}  // namespace sprat
