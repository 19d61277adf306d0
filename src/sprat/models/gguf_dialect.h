// Translates GGUF's names into Hugging Face's, so that a family is described only once.
#pragma once

#include "sprat/io/gguf_writer.h"
#include "sprat/models/family.h"

namespace sprat {

/// The metadata as config.json would give it. Throws on a key of the architecture that it does
/// not know, since that might change the result.
Config gguf_config(const GgufFile& file);

/// The metadata as generation_config.json would give it.
Json gguf_generation_config(const GgufFile& file);

/// The inverses of those two. What GGUF cannot state is left out.
void export_settings(const std::string& architecture, const DecoderSpec& spec, GgufHeader& header);
void export_generation_config(const Json& config, GgufHeader& header);

TensorNaming gguf_naming(const Family& family);

}  // namespace sprat
