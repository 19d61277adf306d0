#include "sprat/text/tokenizer/decoders.h"

#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/span.h"

namespace sprat::tokenization {
namespace {

using Place = Decoder::Place;

std::string joined_text(const std::vector<std::string>& parts) {
  std::string bytes;
  for (const std::string& part : parts) bytes += part;
  return repair_utf8(bytes);
}

size_t total_size(const std::vector<std::string>& parts) {
  size_t size = 0;
  for (const std::string& part : parts) size += part.size();
  return size;
}

// Each run of byte tokens becomes one part; if it is not UTF-8, a U+FFFD for every byte.
void gather_bytes(std::vector<std::string>& parts) {
  std::vector<std::string> gathered;
  std::string run;
  const auto end_run = [&] {
    if (find_invalid_utf8(run) != run.npos) {
      gathered.insert(gathered.end(), run.size(), "\uFFFD");
    } else if (!run.empty()) {
      gathered.push_back(run);
    }
    run.clear();
  };
  for (std::string& part : parts) {
    if (const std::optional<char> byte = byte_of_token(part)) {
      run += *byte;
    } else {
      end_run();
      gathered.push_back(std::move(part));
    }
  }
  end_run();
  parts = std::move(gathered);
}

// Turns `mark` into a space, or into nothing where `vanishes` says so.
Decoder space_for(std::string_view mark, bool (*vanishes)(Place)) {
  return {[pattern = Pattern::literal(mark), vanishes](std::string& part, Place place) {
    part = pattern.replace_all(part, vanishes(place) ? "" : " ");
  }};
}

}  // namespace

std::string decode_text(std::span<const Decoder> steps, std::vector<std::string> parts) {
  const size_t first_size = total_size(parts);
  for (const Decoder& step : steps) {
    if (step.rewrite_all) {
      step.rewrite_all(parts);
    } else {
      for (size_t index = 0; index < parts.size(); ++index) {
        step.rewrite(parts[index], {index == 0, index + 1 == parts.size(), false});
      }
    }
    if (step.fuses) parts = {joined_text(parts)};
    check_growth(first_size, total_size(parts));
  }
  return joined_text(parts);
}

std::string decode_piece(std::span<const Decoder> steps, std::string_view name, bool starts_text) {
  std::string piece(name);
  Place place{.first = starts_text, .last = false, .fused = false};
  for (const Decoder& step : steps) {
    step.rewrite(piece, place);
    place.fused = place.fused || step.fuses;
    check_growth(name.size(), piece.size());
  }
  return piece;
}

namespace decoders {

Decoder byte_level() {
  const auto rewrite = [](std::string& part, Place) {
    if (auto bytes = from_byte_alphabet(part)) part = std::move(*bytes);
  };
  return {.rewrite = rewrite, .fuses = true};
}

Decoder byte_fallback() {
  const auto rewrite = [](std::string& part, Place) {
    if (const std::optional<char> byte = byte_of_token(part)) part = *byte;
  };
  return {.rewrite = rewrite, .rewrite_all = gather_bytes};
}

Decoder fuse() {
  return {.rewrite = [](std::string&, Place) {}, .fuses = true};
}

Decoder replace(Pattern pattern, std::string replacement) {
  return {[pattern = std::move(pattern), replacement = std::move(replacement)](std::string& part,
                                                                               Place) {
    if (find_invalid_utf8(part) == part.npos) part = pattern.replace_all(part, replacement);
  }};
}

Decoder strip(std::string content, int64_t from_start, int64_t from_end) {
  return {[content = std::move(content), from_start, from_end](std::string& part, Place place) {
    std::string_view kept = part;
    for (int64_t left = place.fused && !place.first ? 0 : from_start;
         left > 0 && kept.starts_with(content); --left) {
      kept.remove_prefix(content.size());
    }
    for (int64_t left = place.fused && !place.last ? 0 : from_end;
         left > 0 && kept.ends_with(content); --left) {
      kept.remove_suffix(content.size());
    }
    part = std::string(kept);
  }};
}

Decoder metaspace(std::string_view mark, bool prepended) {
  if (!prepended) return replace(Pattern::literal(mark), " ");
  return space_for(mark, [](Place place) { return place.first; });
}

Decoder word_suffix(std::string_view suffix) {
  return space_for(suffix, [](Place place) { return place.last; });
}

Decoder spaced() {
  return {[](std::string& part, Place place) {
    if (!place.first) part.insert(part.begin(), ' ');
  }};
}

Decoder wordpiece(std::string prefix, bool tidies) {
  static const std::pair<Pattern, std::string_view> tidying[] = {
      {Pattern::literal(" ."), "."},    {Pattern::literal(" ?"), "?"},
      {Pattern::literal(" !"), "!"},    {Pattern::literal(" ,"), ","},
      {Pattern::literal(" ' "), "'"},   {Pattern::literal(" n't"), "n't"},
      {Pattern::literal(" 'm"), "'m"},  {Pattern::literal(" do not"), " don't"},
      {Pattern::literal(" 's"), "'s"},  {Pattern::literal(" 've"), "'ve"},
      {Pattern::literal(" 're"), "'re"}};
  return {[prefix = std::move(prefix), tidies](std::string& part, Place place) {
    if (!place.first) part = part.starts_with(prefix) ? part.substr(prefix.size()) : " " + part;
    if (!tidies) return;
    for (const auto& [loose, tight] : tidying) part = loose.replace_all(part, tight);
  }};
}

}  // namespace decoders
}  // namespace sprat::tokenization
