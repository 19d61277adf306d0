#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sprat/text/replies/marker.h"

namespace sprat::replies {

/// Turns one value, as it arrives, into compact JSON. It takes whatever has one clear meaning:
/// JSON, Python's literals, Gemma's strings, bare keys, trailing commas and raw line breaks.
class LiteralReader {
 public:
  /// With `keywords`, the value is Python's `(key=value, ...)`, which becomes an object.
  explicit LiteralReader(bool keywords = false) : keywords_(keywords) {}

  /// Moves what it understands from `text` to `json`. After `more`, give it what it left, extended.
  /// A text that has `ended` too soon fails.
  Progress read(std::string_view& text, bool ended, std::string& json);

 private:
  enum class Expect { value, key, colon, comma };
  struct Level {
    char closer;
    bool is_object;
  };
  struct Cursor {
    std::string_view& text;
    bool ended;
    std::string& json;

    Progress wait() const { return ended ? Progress::failed : Progress::more; }
    Progress replace(size_t length, std::string_view with);
  };

  // Each takes one step, and is `done` if it moved on.
  Progress read_structure(Cursor& at);
  Progress open_level(Cursor& at);
  Progress read_word(Cursor& at);
  Progress read_string(Cursor& at);
  static Progress read_escape(Cursor& at);
  void begin_item(Cursor& at);

  bool keywords_;
  Expect expect_ = Expect::value;
  std::vector<Level> levels_;
  std::string quote_;        ///< that will close the current string; empty outside one
  bool owes_comma_ = false;  ///< held back, in case it is a trailing one
  size_t word_length_ = 0;   ///< so far, which saves scanning it again
};

/// Appends one byte of a string's text as JSON spells it.
void append_escaped(std::string& json, char letter);

}  // namespace sprat::replies
