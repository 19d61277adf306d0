#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sprat::grammars {

/// Whether a character stands for itself in a JSON string.
constexpr bool is_plain(char32_t code) { return code >= ' ' && code != '"' && code != '\\'; }

struct ByteRange {
  int first = 0;
  int end = 0;
};

/// A leaf of a grammar: a deterministic automaton over bytes, which starts in state 0. Every state
/// that it gives can still reach one that accepts, so a model is never led into a dead end.
class Scanner {
 public:
  using State = uint64_t;
  static constexpr State stuck = UINT64_MAX;

  virtual ~Scanner() = default;

  virtual State step(State state, uint8_t byte) const = 0;
  virtual bool accepts(State state) const = 0;
  /// No byte outside this range may follow. Too wide an answer costs only time.
  virtual ByteRange next_bytes(State state) const = 0;
  /// Any run of up to this many plain characters may follow. Too small an answer costs only time.
  virtual int64_t plain_room(State) const { return 0; }
  virtual bool takes_special_tokens() const { return false; }
};

/// Exactly `text`, which special tokens may spell.
std::unique_ptr<Scanner> literal_scanner(std::string_view text);
/// Any one of the words. Null if there are none.
std::unique_ptr<Scanner> words_scanner(std::vector<std::string> words);
/// Nothing, one space, or a line feed and a bounded indentation.
std::unique_ptr<Scanner> white_space_scanner();

}  // namespace sprat::grammars
