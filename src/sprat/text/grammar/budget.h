#pragma once

#include <cstdint>
#include <string>

#include "sprat/base/error.h"

namespace sprat::grammars {

/// Bounds the time and memory that compiling one grammar may take. A unit is about one pass
/// through an inner loop, or four bytes kept.
class Budget {
 public:
  explicit Budget(std::string subject) : subject_(std::move(subject)) {}

  /// Names what is being compiled from now on, for errors.
  void turn_to(std::string subject) { subject_ = std::move(subject); }
  const std::string& subject() const { return subject_; }

  void spend(size_t units) {
    left_ -= static_cast<int64_t>(units);
    if (left_ < 0) give_up();
  }

  [[noreturn]] void give_up() const {
    fail(Fault::unsupported, "{} is too complex to enforce; simplify it", subject_);
  }

 private:
  std::string subject_;
  int64_t left_ = 20'000'000;
};

}  // namespace sprat::grammars
