// The calls on which the algorithms of every operator are checked and timed. Each other file of
// this folder describes a few operators, and is named here and in catalogue.cpp's list.
#pragma once

#include "sprat/base/strings.h"
#include "sprat/ops/examples/example.h"
#include "sprat/ops/examples/random.h"

namespace sprat {

/// Small, awkward calls. Empty if there is no such operator.
Examples examples_of(std::string_view op);
/// Calls of the sizes that models make.
Examples benchmarks_of(std::string_view op);

/// Operators may share a function; each takes its own calls from the result.
struct CatalogueEntry {
  std::string_view op;
  Examples (*examples)(Random&);
  Examples (*benchmarks)(Random&);
};

using Catalogue = std::vector<CatalogueEntry>;

Catalogue cache_catalogue();
Catalogue convolution_catalogue();
Catalogue flash_catalogue();
Catalogue gemm_catalogue();
Catalogue general_catalogue();
Catalogue pool_catalogue();
Catalogue product_catalogue();
Catalogue recurrence_catalogue();
Catalogue reorder_catalogue();
Catalogue routing_catalogue();
Catalogue row_catalogue();
Catalogue training_catalogue();

}  // namespace sprat
