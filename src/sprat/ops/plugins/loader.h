#pragma once

#include <string>

namespace sprat {

/// Adds the algorithms of a plug-in (sprat/plugin.h) to the shared registry, which should already
/// hold the built-in ones: all of them or, if it throws, none. Loading a file again does nothing.
void add_plugin(const std::string& path);

}  // namespace sprat
