// Reading floating-point numbers, whatever the locale.
#pragma once

#include <charconv>

namespace sprat {

/// std::from_chars for a double, which Apple's C++ library lacks.
std::from_chars_result read_real(const char* first, const char* last, double& value);

/// What read_real() is where the library lacks that.
std::from_chars_result read_real_by_strtod(const char* first, const char* last, double& value);

}  // namespace sprat
