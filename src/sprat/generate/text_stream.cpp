#include "sprat/generate/text_stream.h"

#include <algorithm>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"

namespace sprat {
namespace {

// The length of the longest end of `text` that `marker` starts with, short of all of `marker`.
size_t partial_match(std::string_view text, std::string_view marker) {
  size_t length = std::min(text.size(), marker.size() - 1);
  while (length > 0 && !text.ends_with(marker.substr(0, length))) --length;
  return length;
}

}  // namespace

TextStream::TextStream(std::vector<std::string> stops) : stops_(std::move(stops)) {
  for (const std::string& stop : stops_) {
    if (stop.empty()) fail(Fault::argument, "a stop string cannot be empty");
    utf8_text(stop, "a stop string");
  }
}

std::string TextStream::push(std::string_view bytes) {
  if (stopped_) return "";
  unfinished_ += bytes;
  const size_t whole = unfinished_.size() - unfinished_utf8(unfinished_);
  held_ += repair_utf8(std::string_view(unfinished_).substr(0, whole));
  unfinished_.erase(0, whole);
  return release(false);
}

std::string TextStream::finish() {
  if (stopped_) return "";
  held_ += repair_utf8(std::exchange(unfinished_, ""));
  return release(true);
}

std::string TextStream::release(bool is_end) {
  // The stop that is completed first wins, so the cut does not depend on how tokens divide the
  // text.
  std::pair<size_t, size_t> first_match = {std::string::npos, 0};  // its end, then its start
  size_t undecided = 0;
  for (const std::string& stop : stops_) {
    if (const size_t at = held_.find(stop); at != std::string::npos) {
      first_match = std::min(first_match, {at + stop.size(), at});
    }
    if (!is_end) undecided = std::max(undecided, partial_match(held_, stop));
  }
  stopped_ = first_match.first != std::string::npos;
  const size_t count = stopped_ ? first_match.second : held_.size() - undecided;
  std::string text = held_.substr(0, count);
  held_ = held_.substr(count, stopped_ ? first_match.first - count : std::string::npos);
  return text;
}

}  // namespace sprat
