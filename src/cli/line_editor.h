#pragma once

#include <termios.h>

#include <memory>
#include <string>

namespace sprat::cli {

/// Reads lines from the terminal through libedit, with a history that lasts between runs.
class LineEditor {
 public:
  enum class Ending { line, interrupt, end_of_input };

  struct Input {
    Ending ending;
    std::string text;  ///< without its newline
  };

  LineEditor();
  ~LineEditor();

  Input read(const std::string& prompt);

  /// Whether more has already arrived, as it has in the middle of a paste.
  static bool more_is_waiting();

  void remember(const std::string& entry);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// While one exists, what the user types waits unseen for the next read. In its usual mode the
/// terminal would mix it into the output, and cut each line at 4,095 bytes.
class TypeAheadGuard {
 public:
  TypeAheadGuard();
  TypeAheadGuard(const TypeAheadGuard&) = delete;
  TypeAheadGuard& operator=(const TypeAheadGuard&) = delete;
  ~TypeAheadGuard();

 private:
  termios before_ = {};
};

}  // namespace sprat::cli
