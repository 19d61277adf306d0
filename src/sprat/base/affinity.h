#pragma once

#include <string>

namespace sprat {

/// Names the machine.
std::string host_name();

/// The same text in two processes of one machine if they may run on the same processors.
std::string allowed_processors();

}  // namespace sprat
