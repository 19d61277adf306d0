// The lab is a program of its own, so that the library and the command do not depend on it. Both
// know its arguments: the command for its help and for shell completion.
#pragma once

#include "cli/command.h"

namespace sprat::cli {

class LabCommand : public Command {
 public:
  Usage usage() override;
  /// Never called in the command, which has become the lab by then.
  void run() override {}

 protected:
  std::optional<std::string> action_;
  std::optional<std::string> name_;
  std::optional<std::string> device_;
  std::optional<std::string> data_;
  std::optional<std::string> format_;
  std::optional<int64_t> seed_;
  std::optional<int64_t> steps_;
  std::optional<int64_t> threads_;
  std::optional<int64_t> port_;
  bool json_ = false;
};

/// Replaces the process with the lab, or throws.
[[noreturn]] void become_lab(char** arguments);

}  // namespace sprat::cli
