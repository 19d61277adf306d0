#pragma once

#include <utility>

namespace sprat {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters: unlike std::function it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(arguments)...);
        }) {}

  Result operator()(Args... arguments) const {
    return invoke_(callable_, std::forward<Args>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace sprat
