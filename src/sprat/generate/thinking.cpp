#include "sprat/generate/thinking.h"

#include <algorithm>

#include "sprat/generate/text_stream.h"

namespace sprat {
namespace {

constexpr std::string_view spaces = " \t\r\n";

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(spaces), text.size()));
}

std::string_view without_space(std::string_view text) {
  return without_leading_space(text.substr(0, text.find_last_not_of(spaces) + 1));
}

}  // namespace

ThinkingSplitter::ThinkingSplitter(std::string_view prompt)
    : state_(without_space(prompt).ends_with(thinking_opens) ? State::thinking : State::undecided) {
}

ThinkingSplitter::Parts ThinkingSplitter::push(std::string_view text) {
  held_ += text;
  if (state_ == State::undecided) {
    const std::string_view start = without_leading_space(held_);
    if (start.size() < thinking_opens.size() && thinking_opens.starts_with(start)) return {};
    state_ = start.starts_with(thinking_opens) ? State::thinking : State::answering;
  }
  if (state_ == State::answering) return release(0, held_.size());

  const size_t close = held_.find(thinking_closes);
  if (close == std::string::npos) {
    return release(held_.size() - partial_match(held_, thinking_closes), 0);
  }
  state_ = State::answering;
  return release(close + thinking_closes.size(), held_.size());
}

ThinkingSplitter::Parts ThinkingSplitter::finish() {
  return release(state_ == State::thinking ? held_.size() : 0, held_.size());
}

ThinkingSplitter::Parts ThinkingSplitter::release(size_t thinking_bytes, size_t answer_bytes) {
  Parts parts = {held_.substr(0, thinking_bytes), held_.substr(thinking_bytes, answer_bytes)};
  held_.erase(0, parts.thinking.size() + parts.answer.size());
  whole_.thinking += parts.thinking;
  whole_.answer += parts.answer;
  return parts;
}

ThinkingSplitter::Parts ThinkingSplitter::message() const {
  if (whole_.thinking.empty()) return whole_;
  std::string_view thinking = without_space(whole_.thinking);
  if (thinking.starts_with(thinking_opens)) thinking.remove_prefix(thinking_opens.size());
  if (thinking.ends_with(thinking_closes)) thinking.remove_suffix(thinking_closes.size());
  return {std::string(without_space(thinking)), std::string(without_leading_space(whole_.answer))};
}

}  // namespace sprat
