#pragma once

#include "sprat/runtime/model.h"

namespace sprat::server {

struct ServedModel : Model {
  /// What requests call it.
  std::string id;
  /// As Task takes it. With any but 0, `text` is shared with the model that is listed as `parent`.
  int32_t adapter = 0;
  std::string parent;
};

}  // namespace sprat::server
