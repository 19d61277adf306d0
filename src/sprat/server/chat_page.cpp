#include "sprat/server/chat_page.h"

namespace sprat::server {
namespace {

constexpr PageFile page_files[] = {
#include "page_files.inc"
};

}  // namespace

std::optional<HttpResponse> chat_page_file(std::string_view path) {
  return page_file(page_files, path);
}

std::optional<HttpResponse> page_file(std::span<const PageFile> files, std::string_view path) {
  if (path != "/" && !path.starts_with(page_folder)) return std::nullopt;
  const std::string_view wanted = path == "/" ? "index.html" : path.substr(page_folder.size());
  for (const auto& [name, text] : files) {
    if (name != wanted) continue;
    const std::string type = name.ends_with(".js")    ? "javascript"
                             : name.ends_with(".css") ? "css"
                                                      : "html";
    return HttpResponse{
        200,
        std::string(text),
        "text/" + type + "; charset=utf-8",
        {{"Content-Security-Policy",
          "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"},
         {"Cache-Control", "no-cache"}}};
  }
  return std::nullopt;
}

}  // namespace sprat::server
