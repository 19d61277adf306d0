// Says in GGUF's terms what an old file holds, so that nothing else need know of its layout.
#pragma once

#include "sprat/io/gguf_writer.h"
#include "sprat/io/old/contents.h"

namespace sprat::old {

/// Gives the tensors the order of rows that GGUF has, and returns every key but the tokenizer's.
GgufHeader translate_to_gguf(Contents& contents);

}  // namespace sprat::old
