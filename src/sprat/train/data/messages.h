// Lists of messages, in OpenAI's form or in ShareGPT's.
#pragma once

#include "sprat/train/data/example.h"
#include "sprat/train/data/part.h"

namespace sprat::train::data {

/// Appends those of `list`, which may also be a string of JSON.
void read_messages(const Part& list, std::vector<Message>& messages);

/// Gives an id to each call that has none, and to each such result that of the first open call.
void pair_calls_with_results(std::vector<Message>& messages);

}  // namespace sprat::train::data
