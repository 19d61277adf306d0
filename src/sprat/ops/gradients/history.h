// Gradients without a tape in scope. A tensor holds its variable, a variable holds the call that
// made it, and that holds the variables of its inputs. So what is saved for a gradient goes with
// the last tensor that could ask for it, and tensors that need no gradient cost nothing.
#pragma once

#include <atomic>
#include <list>

#include "sprat/ops/gradients/rule.h"

namespace sprat {

/// A call with its `backward`, or else a block to run again.
struct TapeNode {
  const GradientRule* rule = nullptr;
  std::vector<Place> inputs;
  std::vector<std::shared_ptr<Variable>> outputs;  ///< null for those that have no gradient
  std::vector<Extent> saved;
  Backward backward;
  std::function<Tensors()> block;
};

class History {
 public:
  explicit History(TapeNode node);
  ~History();
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  static Place find(const Tensor& tensor);
  /// Whether it is a leaf, frozen or not, or a view of one.
  static bool is_leaf(const Tensor& tensor);
  /// A leaf's gradient, undefined if there is none. It may share elements, so do not write to it.
  static Tensor lend_gradient(const Tensor& leaf);

  /// Gives a call's output a variable, unless it holds integers. An empty one has one too, so that
  /// a loss over no rows has gradients of zero.
  static std::shared_ptr<Variable> declare(const Tensor& made);
  static void give_to_outputs(TapeNode node);

  /// The calls that `result` came from, back to the variables before `first_serial`, in the order
  /// that they were made. Unless they are `retained`, their variables lose them. If one is lost or
  /// spoilt, it throws and changes nothing.
  static std::vector<TapeNode> gather(const std::shared_ptr<Variable>& result, int64_t first_serial,
                                      bool retained);

  /// Spoils the calls that saved any of `target`. Whatever writes to a user's tensor must call it.
  static void note_write(const Tensor& target);

 private:
  TapeNode node_;  ///< without the next two
  std::vector<std::weak_ptr<Variable>> outputs_;
  std::vector<Extent> saved_;
  std::list<History*>::iterator entry_;
  std::atomic<bool> spoilt_ = false;
};

}  // namespace sprat
