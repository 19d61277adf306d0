// The words of a toy language, numbered as they are first met.
#pragma once

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

namespace sprat::lab {

class Vocabulary {
 public:
  /// The numbers of the words between spaces.
  std::vector<int32_t> encode(std::string_view sentence) {
    std::vector<int32_t> numbers;
    for (const auto part : std::views::split(sentence, ' ')) {
      const std::string word(part.begin(), part.end());
      numbers.push_back(static_cast<int32_t>(std::ranges::find(words_, word) - words_.begin()));
      if (numbers.back() == size()) words_.push_back(word);
    }
    return numbers;
  }

  std::vector<std::string> decode(const std::vector<int32_t>& numbers) const {
    std::vector<std::string> sentence;
    sentence.reserve(numbers.size());
    for (const int32_t number : numbers) sentence.push_back(words_.at(number));
    return sentence;
  }

  const std::vector<std::string>& words() const { return words_; }
  int64_t size() const { return std::ssize(words_); }

 private:
  std::vector<std::string> words_;
};

}  // namespace sprat::lab
