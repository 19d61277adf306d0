#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// Turns the bytes of tokens into text that is safe to send: whole UTF-8 characters, and nothing
/// that may yet prove to be the start of a stop string.
class TextStream {
 public:
  /// Throws if a stop string is empty or is not UTF-8.
  explicit TextStream(std::vector<std::string> stops = {});

  /// Returns the text that these bytes release. After a stop string, that is always nothing.
  std::string push(std::string_view bytes);

  /// Returns what was held back. A broken character becomes U+FFFD.
  std::string finish();

  bool stopped() const { return stopped_; }
  /// Which it was; empty until then.
  std::string_view stop() const { return stopped_ ? held_ : std::string_view(); }

 private:
  std::string release(bool is_end);

  std::vector<std::string> stops_;
  std::string unfinished_;  ///< the start of a character
  std::string held_;        ///< whole characters
  bool stopped_ = false;
};

}  // namespace sprat
