#include "sprat/tensor/shape.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {
namespace {

// Strides multiply the other sizes of an empty tensor too, so a 0 counts as 1.
bool can_be_addressed(std::span<const int64_t> sizes) {
  int64_t bytes = 16;  // room for any element
  return std::ranges::none_of(sizes, [&](int64_t size) {
    return size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes);
  });
}

}  // namespace

Shape::Shape(std::span<const int64_t> sizes) : rank_(sizes.size()) {
  if (rank_ > max_rank || !can_be_addressed(sizes)) {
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
