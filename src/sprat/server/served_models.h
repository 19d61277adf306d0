#pragma once

#include "sprat/runtime/model.h"

namespace sprat {
class Predictor;
}

namespace sprat::server {

struct ServedModel : Model {
  /// What requests call it.
  std::string id;
  /// As Task takes it. With any but 0, `text` is shared with the model that is listed as `parent`.
  int32_t adapter = 0;
  std::string parent;
  /// Set for a dense network, of which Model knows nothing.
  std::shared_ptr<const Predictor> predictor;
};

}  // namespace sprat::server
