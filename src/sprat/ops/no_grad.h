// Public, through sprat/sprat.h.
#pragma once

namespace sprat {

class Tape;

/// While it lives, this thread records nothing for gradients.
class NoGrad {
 public:
  NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  Tape* paused_;
  bool kept_histories_;
};

}  // namespace sprat
