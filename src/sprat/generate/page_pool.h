#pragma once

#include <cstdint>
#include <vector>

namespace sprat {

/// Hands out the page numbers of one cache group, and counts each page's users.
class PagePool {
 public:
  explicit PagePool(int64_t capacity) : capacity_(capacity) {}

  int64_t free_pages() const { return capacity_ - std::ssize(users_) + std::ssize(released_); }
  int64_t touched_pages() const { return std::ssize(users_); }
  bool shared(int32_t page) const { return users_[page] > 1; }

  /// There must be a free page. Used ones are preferred, since fresh ones cost memory.
  int32_t allocate() {
    if (released_.empty()) {
      released_.reserve(users_.capacity() + 1);  // so that release() cannot fail
      users_.push_back(1);
      return static_cast<int32_t>(users_.size() - 1);
    }
    const int32_t page = released_.back();
    released_.pop_back();
    users_[page] = 1;
    return page;
  }

  void share(int32_t page) { ++users_[page]; }

  void release(int32_t page) {
    if (--users_[page] == 0) released_.push_back(page);
  }

 private:
  int64_t capacity_;
  std::vector<int32_t> users_;
  std::vector<int32_t> released_;
};

}  // namespace sprat
