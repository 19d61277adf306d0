#include "sprat/io/hub/name.h"

#include <algorithm>
#include <optional>

#include "sprat/base/error.h"
#include "sprat/base/percent_decoding.h"
#include "sprat/io/hub/paths.h"
#include "sprat/io/hub/selection.h"

namespace sprat::hub {
namespace {

constexpr Alias alias_table[] = {
    {"smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct"},
    {"smollm2:135m", "HuggingFaceTB/SmolLM2-135M-Instruct"},
    {"smollm2:360m", "HuggingFaceTB/SmolLM2-360M-Instruct"},
    {"smollm2:1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct"},
    {"gpt2", "openai-community/gpt2"},
    {"distilgpt2", "distilbert/distilgpt2"},
};

// The Hub's own rule. Without "--", two repositories can never share a folder in the cache.
bool is_repository(std::string_view text) {
  const Names parts = split(lower_case(text), '/');
  return parts.size() == 2 && std::ranges::all_of(parts, [](const std::string& part) {
           return !part.empty() && part.size() <= 96 &&
                  part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == part.npos &&
                  part.front() != '.' && part.front() != '-' && part.find("--") == part.npos &&
                  part.find("..") == part.npos;
         });
}

// What follows the host, if `text` is a link to the Hub.
std::optional<std::string_view> link_path(std::string_view text) {
  for (const std::string_view start : {"https://", "http://", "www."}) {
    if (text.starts_with(start)) text.remove_prefix(start.size());
  }
  for (const std::string_view host : {"huggingface.co/", "hf.co/", "hf://"}) {
    if (text.starts_with(host)) return text.substr(host.size());
  }
  return std::nullopt;
}

ModelName parse_id(std::string_view text) {
  ModelName name;
  if (const size_t colon = text.find(':'); colon != text.npos) {
    name.selector = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  if (const size_t at = text.find('@'); at != text.npos) {
    name.revision = text.substr(at + 1);
    text = text.substr(0, at);
  }
  name.repository = text;
  return name;
}

ModelName parse_link(std::string_view path) {
  path = path.substr(0, path.find_first_of("?#"));
  if (path.ends_with('/')) path.remove_suffix(1);
  const Names parts = split(path, '/');
  if (parts.size() < 4 || !contains({"tree", "blob", "resolve"}, parts[2])) return parse_id(path);
  // A pull request's revision has slashes, which a browser may show unescaped.
  const size_t length = parts.size() >= 6 && parts[3] == "refs" ? 3 : 1;
  return {parts[0] + "/" + parts[1],
          percent_decoded(join(std::span(parts).subspan(3, length), "/")),
          percent_decoded(join(std::span(parts).subspan(3 + length), "/"))};
}

ModelName parse_alias(std::string_view text) {
  const size_t at = text.find('@');
  const std::string wanted = lower_case(text.substr(0, at));
  if (wanted == builtin_name) {
    fail(Fault::argument, "{} comes with sprat, and is neither on the Hub nor in its cache",
         wanted);
  }
  Names known = {std::string(builtin_name)};
  for (const Alias& alias : alias_table) {
    if (alias.name == wanted) {
      return {std::string(alias.repository),
              std::string(at == text.npos ? "" : text.substr(at + 1))};
    }
    known.emplace_back(alias.name);
  }
  fail(Fault::argument, "no model is named '{}'; give a path, a Hub id (org/name) or one of {}",
       text, join(known));
}

}  // namespace

std::string ModelName::text() const {
  return repository + (revision.empty() ? "" : "@" + revision) +
         (selector.empty() ? "" : ":" + selector);
}

std::span<const Alias> aliases() { return alias_table; }

ModelName parse_model_name(std::string_view text) {
  const auto link = link_path(text);
  if (!link && text.find("://") != text.npos) {
    fail(Fault::argument,
         "sprat follows only links to huggingface.co; for a mirror, set HF_ENDPOINT and give "
         "org/name");
  }
  const bool is_alias = text.substr(0, text.find('@')).find('/') == text.npos;
  ModelName name = link ? parse_link(*link) : is_alias ? parse_alias(text) : parse_id(text);
  const auto sound = [](const std::string& part) { return part.empty() || stays_inside(part); };
  if (!is_repository(name.repository) || !sound(name.revision) || !sound(name.selector) ||
      text.ends_with(':') || text.ends_with('@')) {
    fail(Fault::argument, "'{}' is not a Hub id; write org/name[@REVISION][:FILE-OR-QUANT]", text);
  }
  return name;
}

bool looks_like_path(std::string_view text) {
  if (link_path(text) || text.find_first_of(":@") != text.npos) return false;
  return text.ends_with(".gguf") || text.ends_with(".ggml") || text.ends_with(".safetensors") ||
         text.ends_with(".json") || is_pickle(text) ||
         (text.find('/') != text.npos && !is_repository(text));
}

}  // namespace sprat::hub
