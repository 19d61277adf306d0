// States a decoder in GGUF's metadata, mechanism by mechanism.
#pragma once

#include "sprat/io/gguf_writer.h"
#include "sprat/models/family.h"

namespace sprat {

/// What GGUF has no key for is left out.
void export_settings(const Family& family, const DecoderSpec& spec, GgufHeader& header);

/// Adds the tensors in which GGUF keeps some of RoPE's settings.
void export_rope_tensors(const DecoderSpec& spec, TensorSet& tensors);

/// What `restated`, read back from such metadata, has lost of `spec`. Empty if nothing.
std::string lost_setting(const DecoderSpec& spec, const DecoderSpec& restated);

}  // namespace sprat
