#include "sprat/io/hub/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"
#include "sprat/io/hub/paths.h"

namespace sprat::hub {
namespace {

std::optional<std::string> path_variable(const char* variable) {
  std::optional<std::string> path = environment(variable);
  const auto home = environment("HOME");
  if (path && home && (*path == "~" || path->starts_with("~/"))) path->replace(0, 1, *home);
  return path;
}

std::optional<std::string> hub_home() {
  if (auto folder = path_variable("HF_HOME")) return folder;
  if (const auto folder = path_variable("XDG_CACHE_HOME")) return *folder + "/huggingface";
  if (const auto folder = environment("HOME")) return *folder + "/.cache/huggingface";
  return std::nullopt;
}

// A line break would let the rest of the text become a header of its own.
std::string checked_token(std::string_view text, std::string_view source) {
  text = trimmed(text);
  if (std::ranges::any_of(text, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    fail(Fault::argument, "{} should hold an access token and nothing else", source);
  }
  return std::string(text);
}

}  // namespace

std::string cache_root() {
  for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto folder = path_variable(variable)) return *folder;
  }
  if (const auto home = hub_home()) return *home + "/hub";
  fail(Fault::argument, "there is no folder to keep models in; set HF_HOME or HOME");
}

std::string endpoint() {
  const std::string url = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    fail(Fault::argument, "HF_ENDPOINT should start with https:// or http://");
  }
  return url.substr(0, url.find_last_not_of('/') + 1);
}

std::string access_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment(variable)) return checked_token(*token, variable);
  }
  std::optional<std::string> path = path_variable("HF_TOKEN_PATH");
  if (const auto home = hub_home(); home && !path) path = *home + "/token";
  if (!path || !size_of_file(*path)) return "";
  return checked_token(utf8_text(read_file(*path), *path), *path);
}

bool is_switched_on(const char* variable) {
  return contains({"1", "on", "yes", "true"}, lower_case(environment(variable).value_or("")));
}

long timeout_seconds(const char* variable) {
  const std::string text = environment(variable).value_or("10");
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds > 0)) {
    fail(Fault::argument, "{} should be a number of seconds, not '{}'", variable, text);
  }
  return std::lround(std::clamp(seconds, 1.0, 3600.0));
}

}  // namespace sprat::hub
