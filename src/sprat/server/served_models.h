#pragma once

#include "sprat/runtime/model.h"

namespace sprat::server {

struct ServedModel : Model {
  /// What requests call it.
  std::string id;
};

}  // namespace sprat::server
