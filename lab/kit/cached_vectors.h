#pragma once

#include "sprat/sprat.h"

namespace sprat::lab {

/// Each [count, size], from every head and layer that has the shape of the first.
struct CachedVectors {
  Tensor keys;
  Tensor values;
};

/// What a language model, named as for `sprat run`, caches as it reads the start of a text.
CachedVectors cached_vectors(const std::string& model, std::string_view text);

}  // namespace sprat::lab
