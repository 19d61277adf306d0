#include "sprat/text/jinja/template.h"

#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/text/jinja/interpreter.h"
#include "sprat/text/jinja/syntax.h"

namespace sprat::jinja {
namespace {

constexpr size_t longest_source = size_t{16} << 20;

}  // namespace

Template::Template(std::string_view source, std::string name) : name_(std::move(name)) {
  if (source.size() > longest_source) {
    fail(Fault::file, "{} has {}, too much for a template", name_, human_bytes(source.size()));
  }
  source = utf8_text(source, name_);
  const auto program = std::make_shared<Program>();
  int line = 1;
  try {
    parse(source, *program, line);
    analyse(*program, line);
  } catch (const Error& error) {
    // Whatever is wrong before the template runs is the file's fault, not the conversation's.
    fail(error.fault() == Fault::argument ? Fault::file : error.fault(), "{}, line {}: {}", name_,
         line, error.what());
  }
  program_ = program;
}

std::string Template::render(const Dict& variables) const {
  int line = 1;
  try {
    return std::string(interpret(*program_, variables, line));
  } catch (const Error& error) {
    fail(error.fault(), "{}, line {}: {}", name_, line, error.what());
  }
}

}  // namespace sprat::jinja
