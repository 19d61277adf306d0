#pragma once

#include <optional>

#include "sprat/server/http/exchange.h"

namespace sprat::server {

inline constexpr std::string_view page_folder = "/page/";

/// The page at /, or a file of its folder, all of which are built in.
std::optional<HttpResponse> chat_page_file(std::string_view path);

}  // namespace sprat::server
