#pragma once

#include <string>

#include "sprat/base/error.h"

namespace sprat {

/// The message of the Error that `action` throws, for matching with HasSubstr.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace sprat
