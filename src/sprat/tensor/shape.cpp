#include "sprat/tensor/shape.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat {

Shape::Shape(std::initializer_list<int64_t> sizes) : rank_(sizes.size()) {
  constexpr int64_t room_for_bytes = 16;
  if (rank_ > max_rank || !checked_product({sizes.begin(), rank_}, room_for_bytes)) {
    fail(Fault::argument, "no tensor can have the shape [{}]", join(sizes));
  }
  std::copy(sizes.begin(), sizes.end(), sizes_.begin());
}

Shape Shape::with_rows(int64_t rows) const {
  Shape shape = *this;
  shape.sizes_[0] = rows;
  return shape;
}

std::string Shape::text() const { return formatted("[{}]", join(sizes())); }

}  // namespace sprat
