#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sprat/base/function_ref.h"
#include "sprat/tensor/tensor.h"
#include "sprat/train/ranks/mpi.h"

namespace sprat::train {

/// Says which other rank has failed, and why. It is no sprat::Error, so that nothing on the way out
/// takes it for its own. Whatever catches it must throw one again, for together() to see.
struct FailureElsewhere : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The processes that train one model together. By default, this one alone.
///
/// Every rank must call the members from gather() on in the same order, and inside together().
/// Each waits for the other ranks, and throws if one of them has failed.
class Ranks {
 public:
  Ranks() = default;
  /// Alone if `mpi` is null.
  explicit Ranks(std::shared_ptr<Mpi> mpi) : mpi_(std::move(mpi)) {}

  Share share() const { return mpi_ ? mpi_->share() : Share(); }
  int64_t count() const { return share().ranks; }
  /// The first rank speaks and writes for all.
  bool is_first() const { return share().rank == 0; }

  /// If `work` throws on any rank, it ends on all. The first rank then throws its own error, or
  /// else another's, and the others return.
  void together(FunctionRef<void()> work) const;

  /// Each rank's text, in order.
  std::vector<std::string> gather(const std::string& mine) const;
  bool all(bool mine) const { return sum(mine ? 0 : 1) == 0; }
  /// Sums add in the order of the ranks, so that each gets the same bits, however MPI routes them.
  double sum(double mine) const;
  /// Replaces each f32 tensor with its sum. All lie on one device, and none is written to.
  void sum(std::span<Tensor> tensors) const;

  /// Overwrites a contiguous tensor, or replaces a vector of plain values, with the first rank's.
  void copy_from_first(const Tensor& tensor) const;
  template <class Value>
  void copy_from_first(std::vector<Value>& values) const {
    values.resize(static_cast<size_t>(sum(is_first() ? static_cast<double>(values.size()) : 0)));
    broadcast(std::as_writable_bytes(std::span(values)));
  }

 private:
  enum class Purpose : int64_t { failure, text, number, tensors, broadcast, end };
  struct Greeting {
    Purpose purpose;
    double number;
  };

  /// Opens every exchange, so a rank that has failed can say so wherever the others wait.
  std::vector<Greeting> meet(Purpose purpose, double number) const;
  void meet_with_size(Purpose purpose, int64_t size) const;
  std::vector<Greeting> greet(Purpose purpose, double number) const;
  /// `sizes` has the length of each rank's text.
  std::vector<std::string> exchange_texts(std::string mine, std::span<const int64_t> sizes) const;
  /// What the lowest rank that has failed says.
  std::string exchange_failures(std::span<const Greeting> greetings, const std::string& mine) const;
  void broadcast(std::span<std::byte> bytes) const;

  std::shared_ptr<Mpi> mpi_;
};

}  // namespace sprat::train
