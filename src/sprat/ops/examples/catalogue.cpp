#include "sprat/ops/examples/catalogue.h"

namespace sprat {
namespace {

constexpr Catalogue (*catalogues[])() = {
    cache_catalogue,   convolution_catalogue, flash_catalogue,   gemm_catalogue,
    general_catalogue, pool_catalogue,        product_catalogue, recurrence_catalogue,
    reorder_catalogue, routing_catalogue,     row_catalogue,     training_catalogue,
};

Examples calls_of(std::string_view op, Examples (*CatalogueEntry::*kind)(Random&)) {
  for (const auto catalogue : catalogues) {
    for (const CatalogueEntry& entry : catalogue()) {
      if (entry.op != op) continue;
      Random random;
      Examples all = (entry.*kind)(random);
      std::erase_if(all, [&](const Example& example) { return example.op->name() != op; });
      return all;
    }
  }
  return {};
}

}  // namespace

Examples examples_of(std::string_view op) { return calls_of(op, &CatalogueEntry::examples); }

Examples benchmarks_of(std::string_view op) { return calls_of(op, &CatalogueEntry::benchmarks); }

}  // namespace sprat
