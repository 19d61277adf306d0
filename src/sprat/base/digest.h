#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sprat {

/// 16 hex digits. It tells accidents apart, and is no defence against forgery.
std::string digest(std::span<const std::byte> bytes);
inline std::string digest(std::string_view text) { return digest(std::as_bytes(std::span(text))); }

}  // namespace sprat
