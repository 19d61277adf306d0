// A template is untrusted code. Every value that it makes lives in one arena, which is freed whole,
// so reference cycles cannot leak and deep values need no recursion to destroy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace sprat::jinja {

inline constexpr size_t npos = std::string_view::npos;

struct Limits {
  size_t steps = 20'000'000;
  /// All that is ever allocated, the output included.
  size_t bytes = size_t{256} << 20;
  /// Statements, expressions and values within one another. A macro call takes a few. This
  /// many need under 1 MiB of stack.
  int depth = 1500;
};

/// The arena and the budget of this thread while it is in scope. Values must not outlive it.
/// Going over a limit throws Fault::resource.
class Sandbox {
 public:
  explicit Sandbox(const Limits& limits = {});
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  struct State;

 private:
  std::unique_ptr<State> state_;
  State* outer_;
};

void spend_steps(size_t count);
/// Pays for a quick pass over some text.
inline void spend_scan(std::string_view text) { spend_steps(text.size() / 16); }
/// Pays for memory that is held outside the arena.
void spend_bytes(size_t count);

/// Memory in the arena: under 2 GiB, and aligned to 8 bytes.
char* allocate(size_t count, size_t size_of_each = 1);

/// `left` then `right`. Long results get spare room at both ends, so that a text or a list which
/// grows in a loop takes linear time and memory.
std::string_view concatenate(std::string_view left, std::string_view right);

/// One level of recursion, for as long as it is in scope. Also costs a step.
class Nesting {
 public:
  Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

template <class T, class... Args>
T* create(Args&&... arguments) {
  static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= 8);
  return new (allocate(sizeof(T))) T(std::forward<Args>(arguments)...);
}

/// A vector in the arena. Spans of it stay readable after it has grown.
template <class T>
class Growable {
 public:
  void append(std::span<const T> more) {
    if (more.empty()) return;
    if (more.size() > capacity_ - size_) reserve(2 * size_ + more.size() + 32 / sizeof(T));
    std::memcpy(data_ + size_, more.data(), more.size_bytes());
    size_ += more.size();
  }
  void push(const T& item) { append({&item, 1}); }
  void reserve(size_t capacity) {
    char* const room = allocate(capacity, sizeof(T));
    if (size_ > 0) std::memcpy(room, data_, size_ * sizeof(T));
    data_ = reinterpret_cast<T*>(room);
    capacity_ = capacity;
  }
  void clear() { size_ = 0; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<T> items() const { return {data_, size_}; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

class TextBuilder {
 public:
  TextBuilder& operator<<(std::string_view text);
  void repeat(std::string_view text, int64_t times);
  std::string_view text() const { return {letters_.items().data(), letters_.size()}; }

 private:
  Growable<char> letters_;
};

/// A copy of `text` in the arena.
std::string_view keep(std::string_view text);

}  // namespace sprat::jinja
