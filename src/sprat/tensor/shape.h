// Public, through sprat/sprat.h.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace sprat {

/// The sizes of a tensor's dimensions, outermost first.
class Shape {
 public:
  static constexpr size_t max_rank = 5;

  Shape() = default;
  /// Throws on a negative size, too many dimensions or a count that would overflow.
  explicit Shape(std::span<const int64_t> sizes);
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}

  size_t rank() const { return rank_; }
  int64_t operator[](size_t dimension) const { return sizes_[dimension]; }
  std::span<const int64_t> sizes() const { return {sizes_.data(), rank_}; }

  int64_t count() const {
    int64_t count = 1;
    for (const int64_t size : sizes()) count *= size;
    return count;
  }

  /// The same shape with another size for one dimension, or for the first.
  Shape with_size(size_t dimension, int64_t size) const;
  Shape with_rows(int64_t rows) const { return with_size(0, rows); }
  /// Whether each size is 1 or the same as that of `target`, counting from the last.
  bool broadcasts_to(const Shape& target) const;
  /// Such as "[3, 576]".
  std::string text() const;

  bool operator==(const Shape&) const = default;

 private:
  std::array<int64_t, max_rank> sizes_ = {};
  size_t rank_ = 0;
};

}  // namespace sprat
