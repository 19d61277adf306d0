#include "sprat/tensor/shape.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat {
namespace {

// Strides multiply the other sizes of an empty tensor too, so a 0 counts as 1.
bool can_be_addressed(std::span<const int64_t> sizes) {
  constexpr int64_t widest_element = 16;
  if (sizes.size() > Shape::max_rank) return false;
  std::array<int64_t, Shape::max_rank> factors = {};
  std::ranges::replace_copy(sizes, factors.begin(), 0, 1);
  return checked_product(std::span(factors).first(sizes.size()), widest_element).has_value();
}

}  // namespace

Shape::Shape(std::span<const int64_t> sizes) : rank_(sizes.size()) {
  if (!can_be_addressed(sizes)) {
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
