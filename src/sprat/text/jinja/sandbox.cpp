#include "sprat/text/jinja/sandbox.h"

#include <limits>
#include <unordered_map>
#include <vector>

#include "sprat/base/error.h"

namespace sprat::jinja {

struct Sandbox::State {
  Limits limits;
  size_t steps = 0;
  size_t bytes = 0;
  int depth = 0;
  std::vector<std::unique_ptr<char[]>> blocks;
  std::span<char> unused;
  /// How many bytes are spare before, or after, an edge of something that was concatenated.
  using Spare = std::unordered_map<const char*, size_t>;
  Spare before, after;
};

namespace {

constexpr size_t block_size = 1 << 16;
constexpr size_t alignment = 8;

thread_local Sandbox::State* active = nullptr;

size_t aligned(size_t size) { return (size + alignment - 1) / alignment * alignment; }

[[noreturn]] void fail_for_memory() {
  fail(Fault::resource, "the template needs more than {} of memory, which is the limit",
       human_bytes(active->limits.bytes));
}

// Claims `size` bytes of the room at `edge`, if there are that many, and so moves it to `moved`.
bool claim(Sandbox::State::Spare& spare, const char* edge, size_t size, ptrdiff_t moved) {
  const auto room = spare.find(edge);
  if (room == spare.end() || room->second < size) return false;
  const size_t left = room->second - size;
  spare.erase(room);
  if (left > 0) spare[edge + moved] = left;
  return true;
}

}  // namespace

Sandbox::Sandbox(const Limits& limits) : state_(std::make_unique<State>()), outer_(active) {
  state_->limits = limits;
  active = state_.get();
}

Sandbox::~Sandbox() { active = outer_; }

void spend_steps(size_t count) {
  active->steps += count;
  if (active->steps > active->limits.steps) {
    fail(Fault::resource, "the template takes more than {} steps, which is the limit",
         active->limits.steps);
  }
}

void spend_bytes(size_t count) {
  if (count > active->limits.bytes - active->bytes) fail_for_memory();
  active->bytes += count;
}

char* allocate(size_t count, size_t size_of_each) {
  size_t size = 0;
  if (__builtin_mul_overflow(count, size_of_each, &size) ||
      size > std::numeric_limits<int32_t>::max()) {
    fail_for_memory();
  }
  size = aligned(size);
  spend_bytes(size);
  const auto new_block = [](size_t length) {
    return active->blocks.emplace_back(std::make_unique_for_overwrite<char[]>(length)).get();
  };
  if (size > block_size / 8) return new_block(size);
  if (size >= active->unused.size()) active->unused = {new_block(block_size), block_size};
  char* const start = active->unused.data();
  active->unused = active->unused.subspan(size);
  return start;
}

std::string_view concatenate(std::string_view left, std::string_view right) {
  if (left.empty()) return right;
  if (right.empty()) return left;
  const size_t size = left.size() + right.size();
  const bool is_long = size >= 512;
  const char* const left_end = std::to_address(left.end());
  const char* const right_start = std::to_address(right.begin());
  if (is_long && claim(active->after, left_end, right.size(), std::ssize(right))) {
    right.copy(const_cast<char*>(left_end), right.size());
    return {left_end - left.size(), size};
  }
  if (is_long && claim(active->before, right_start, left.size(), -std::ssize(left))) {
    char* const start = const_cast<char*>(right_start) - left.size();
    left.copy(start, left.size());
    return {start, size};
  }

  const size_t spare = is_long ? aligned(size / 4) : 0;
  char* const start = allocate(size + 2 * spare) + spare;
  left.copy(start, left.size());
  right.copy(start + left.size(), right.size());
  if (is_long) active->before[start] = active->after[start + size] = spare;
  return {start, size};
}

Nesting::Nesting() {
  spend_steps(1);
  if (active->depth == active->limits.depth) {
    fail(Fault::resource, "calls or values nest more than {} levels deep, which is the limit",
         active->limits.depth);
  }
  ++active->depth;
}

Nesting::~Nesting() { --active->depth; }

TextBuilder& TextBuilder::operator<<(std::string_view text) {
  letters_.append(text);
  return *this;
}

void TextBuilder::repeat(std::string_view text, int64_t times) {
  if (text.empty() || times <= 0) return;
  char* const copies = allocate(times, text.size());
  for (int64_t copy = 0; copy < times; ++copy) text.copy(copies + copy * text.size(), text.size());
  letters_.append({copies, times * text.size()});
}

std::string_view keep(std::string_view text) {
  char* const copy = allocate(text.size());
  return {copy, text.copy(copy, text.size())};
}

}  // namespace sprat::jinja
