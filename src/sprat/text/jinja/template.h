#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sprat::jinja {

class Dict;
struct Program;

/// A Jinja template in the environment that transformers gives chat templates. Errors start with
/// its name and the line. Several threads may render one at once.
class Template {
 public:
  /// `source` must be UTF-8.
  Template(std::string_view source, std::string name);

  /// Runs in the Sandbox that `variables` were made in.
  std::string render(const Dict& variables) const;

 private:
  std::string name_;
  std::shared_ptr<const Program> program_;
};

}  // namespace sprat::jinja
