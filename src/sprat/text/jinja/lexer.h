#pragma once

#include <string_view>
#include <vector>

#include "sprat/text/jinja/syntax.h"

namespace sprat::jinja {

struct Lexeme {
  enum class Type : uint8_t {
    data,  ///< text outside tags, after whitespace control
    open_output,
    open_statement,
    close_tag,
    name,
    symbol,
    string,  ///< with its escapes decoded
    integer,
    real,
    end,
  };

  Type type;
  int line;
  std::string_view text;
};

/// Splits a template, with Jinja's `trim_blocks` and `lstrip_blocks` on. The last lexeme is `end`.
/// Their texts are kept in `program`.
std::vector<Lexeme> lex(std::string_view source, Program& program, int& line);

}  // namespace sprat::jinja
