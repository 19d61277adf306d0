// The Hub's environment variables, read as huggingface_hub reads them.
#pragma once

#include <string>

namespace sprat::hub {

std::string cache_root();
/// With no final slash.
std::string endpoint();
/// Empty if there is none.
std::string access_token();
/// Whether a variable is 1, ON, YES or TRUE.
bool is_switched_on(const char* variable);
/// The seconds that a variable allows a server to stay silent.
long timeout_seconds(const char* variable);

}  // namespace sprat::hub
