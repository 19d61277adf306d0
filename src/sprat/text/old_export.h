// Describes the tokenizer of a file from before GGUF in GGUF's terms.
#pragma once

#include <string>
#include <vector>

#include "sprat/io/gguf_writer.h"

namespace sprat {

/// The vocabulary is padded to `size` tokens. Returns a line for each way in which texts will now
/// get other tokens.
std::vector<std::string> export_old_tokenizer(const GgufFile& file, int64_t size,
                                              GgufHeader& header);

}  // namespace sprat
