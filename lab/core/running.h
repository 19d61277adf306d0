// `sprat lab run`: from what was asked for, to each experiment's settings and verdict.
#pragma once

#include "lab/core/audience.h"

namespace sprat::lab {

/// `asked` has only the parameters that were given, and its `device` is not set yet. Throws if the
/// experiment cannot run so. Returns whether its evidence held.
bool run_one(const Experiment& experiment, const Settings& asked, Audience& audience);

/// Skips those that lack a device or data, and goes on after a failure. Here `asked.data` is a
/// folder of data sets, each under its name. Returns the names of those that failed.
Words run_several(bool only_quick, const Settings& asked, Audience& audience);

}  // namespace sprat::lab
