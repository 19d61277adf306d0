#pragma once

#include <string>
#include <string_view>

namespace sprat {

inline constexpr std::string_view thinking_opens = "<think>";
inline constexpr std::string_view thinking_closes = "</think>";

/// Divides a reply, as it streams, into the thinking that it may open with and the answer.
class ThinkingSplitter {
 public:
  /// Both keep every byte, the tags included.
  struct Parts {
    std::string thinking;
    std::string answer;
  };

  /// Some templates open the thinking themselves, at the end of `prompt`.
  explicit ThinkingSplitter(std::string_view prompt);

  /// Returns the text whose side is now known.
  Parts push(std::string_view text);
  /// Returns the rest.
  Parts finish();

  /// The reply so far as a later turn should hold it: without the tags or the space around them.
  Parts message() const;

 private:
  enum class State { undecided, thinking, answering };

  Parts release(size_t thinking_bytes, size_t answer_bytes);

  State state_;
  std::string held_;
  Parts whole_;
};

}  // namespace sprat
