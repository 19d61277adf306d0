#include "lab/core/drawing.h"

#include "lab/core/drawing/panels.h"

namespace sprat::lab {

std::string drawn(const Panel& panel) {
  return std::visit([](const auto& shown) { return shown.title + '\n' + body_of(shown); }, panel);
}

}  // namespace sprat::lab
