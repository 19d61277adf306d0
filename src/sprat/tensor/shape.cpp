#include "sprat/tensor/shape.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat {

Shape::Shape(std::span<const int64_t> sizes) : rank_(sizes.size()) {
  constexpr int64_t room_for_bytes = 16;
  if (rank_ > max_rank || !checked_product(sizes, room_for_bytes)) {
    fail(Fault::argument, "no tensor can have the shape [{}]", join(sizes));
  }
  std::copy(sizes.begin(), sizes.end(), sizes_.begin());
}

Shape Shape::with_size(size_t dimension, int64_t size) const {
  std::array changed = sizes_;
  changed.at(dimension) = size;
  return Shape(std::span(changed).first(rank_));
}

bool Shape::broadcasts_to(const Shape& target) const {
  const auto fits = [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; };
  return rank_ <= target.rank_ && std::ranges::equal(sizes(), target.sizes().last(rank_), fits);
}

std::string Shape::text() const { return formatted("[{}]", join(sizes())); }

}  // namespace sprat
