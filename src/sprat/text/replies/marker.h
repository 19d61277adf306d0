// Recognising the fixed parts of a syntax in text that is still arriving.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sprat/base/strings.h"

namespace sprat::replies {

inline constexpr std::string_view blanks = " \t\r\n";

bool starts_blank(std::string_view text);

enum class Progress { more, done, failed };

/// Spellings of one marker, in order of preference. Each is literal text, but for these:
///   a blank  any run of blanks, or none; at either end it is only written, never read
///   $        a function's name, which is captured
///   @        a key: the rest of the line up to the next literal character, which is captured
///   #        a word, such as the id of a call
///   *        like @, but may be empty and is not captured. Such a spelling is never written
/// Every run is bounded, so a decision needs only a bounded amount of text.
using Marker = std::vector<std::string>;

struct Match {
  Progress progress = Progress::failed;
  size_t length = 0;
  std::string_view capture;

  bool found() const { return progress == Progress::done; }
  bool waits() const { return progress == Progress::more; }
};

/// Tries the start of `text`. It never waits if the text has `ended`.
Match match(const Marker& marker, std::string_view text, bool ended);

/// Every spelling of `first` followed by every spelling of `second`.
Marker joined(const Marker& first, const Marker& second);

/// `spelling` with `word` for each $ and @.
std::string spelt(std::string_view spelling, std::string_view word);

/// Whether `$` would capture all of `text`.
bool is_name(std::string_view text);

}  // namespace sprat::replies
