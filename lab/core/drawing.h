// Pictures as text.
#pragma once

#include "lab/core/picture.h"

namespace sprat::lab {

/// Whole lines, under the panel's title, for a terminal of 100 columns.
std::string drawn(const Panel& panel);

}  // namespace sprat::lab
