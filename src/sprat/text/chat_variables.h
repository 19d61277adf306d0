// What a chat template is given. These work in the active jinja::Sandbox.
#pragma once

#include <string_view>
#include <vector>

#include "sprat/text/jinja/value.h"

namespace sprat {

/// Adds `given`, a dict, to `variables` in the way of transformers' apply_chat_template: messages
/// lose their null fields and gain the other names for reasoning, and what is absent gets its
/// default. Throws, naming `source`, if a variable has the wrong shape.
void add_chat_variables(jinja::Dict& variables, jinja::Value given, std::string_view source);

/// Other ways to write the same messages, for a template that fails on them as they are: with
/// tool-call arguments decoded, text parts joined, or absent content made empty. The least changed
/// come first.
std::vector<jinja::Value> respelled_messages(jinja::Value messages);

}  // namespace sprat
