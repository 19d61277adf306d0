#pragma once

#include <optional>
#include <span>

#include "sprat/server/http/exchange.h"

namespace sprat::server {

inline constexpr std::string_view page_folder = "/page/";

/// A name and a text, as cmake/chat_page.cmake lists them.
using PageFile = std::pair<std::string_view, std::string_view>;

/// The page at /, or a file of its folder, if `files` has it.
std::optional<HttpResponse> page_file(std::span<const PageFile> files, std::string_view path);

/// The same for the chat page, which is built in.
std::optional<HttpResponse> chat_page_file(std::string_view path);

}  // namespace sprat::server
