// Values as text, the way Python writes them.
#pragma once

#include <string>
#include <string_view>

#include "sprat/text/jinja/value.h"

namespace sprat::jinja {

/// Python's str(). An undefined value is empty.
void write_text(TextBuilder& out, Value value);
std::string_view text_of(Value value);
/// The same as a value. Markup stays markup.
Value to_text(Value value);

/// Python's repr().
void write_repr(TextBuilder& out, Value value);
std::string_view repr_of(Value value);
/// The fewest digits that read back as `number`, such as "1.0" or "1e+16".
std::string real_repr(double number);

/// The value as markup, with HTML's special characters escaped unless it is markup already.
Value escape(Value value);

}  // namespace sprat::jinja
