#pragma once

#include "sprat/api/schedule.h"

namespace sprat::train {

using optim::Schedule;

}  // namespace sprat::train
