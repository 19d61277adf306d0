#pragma once

#include "sprat/text/replies/tool_schema.h"

namespace sprat::replies {

/// A tool's arguments as Gemma 4 writes them: at every depth, keys are bare and sorted, and strings
/// are raw between two of its quote tokens.
Grammar gemma_arguments(const ToolSchema& schema);

}  // namespace sprat::replies
