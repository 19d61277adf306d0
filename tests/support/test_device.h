#pragma once

#include <cstdlib>

#include "sprat/backends/builtins.h"

namespace sprat {

/// The GPU that tests run on: the emulated one, unless SPRAT_TEST_DEVICE names another.
inline Device& test_device() {
  const char* name = std::getenv("SPRAT_TEST_DEVICE");
  return open_device(name != nullptr ? name : "emulated");
}

}  // namespace sprat
