// The public C++ interface. Every other header is internal and may change in any release.
#pragma once

namespace sprat {

/// The version of the library that is loaded, such as "0.1.0".
const char* version();

}  // namespace sprat
