#include "sprat/text/tokenizer.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "sprat/text/tokenizer/bpe.h"
#include "support/temporary_folder.h"

namespace sprat::tokenization {
namespace {

// Byte-pair encoding as it is defined: find the best pair, merge it, and start again.
std::vector<std::string> merge_slowly(const std::string& word, const MergeList& merges) {
  std::vector<std::string> parts;
  for (const char letter : word) parts.emplace_back(1, letter);
  const auto merge_best_pair = [&] {
    for (size_t rank = 0; rank < merges.size(); ++rank) {
      for (size_t at = 0; at + 1 < parts.size(); ++at) {
        if (parts[at] != merges.left(rank) || parts[at + 1] != merges.right(rank)) continue;
        parts[at] += parts[at + 1];
        parts.erase(parts.begin() + at + 1);
        return true;
      }
    }
    return false;
  };
  while (merge_best_pair()) continue;
  return parts;
}

TEST(Bpe, MergesAsTheDefinitionDoes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    Vocabulary vocabulary;
    for (const char* letter : {"a", "b", "c"}) vocabulary.add(letter, vocabulary.size());
    std::vector<std::pair<std::string, std::string>> pairs;
    while (pairs.size() < 20) {
      const std::string left(vocabulary.name(random() % vocabulary.size()));
      const std::string right(vocabulary.name(random() % 4 % vocabulary.size()));
      if (vocabulary.find(left + right)) continue;
      vocabulary.add(left + right, vocabulary.size());
      pairs.emplace_back(left, right);
    }
    std::shuffle(pairs.begin(), pairs.end(), random);  // a merge may outrank those that it needs
    MergeList merges;
    for (const auto& [left, right] : pairs) merges.add(left, right);

    std::string word(1 + random() % 600, ' ');
    for (char& letter : word) letter = "aabc"[random() % 4];
    std::vector<Token> tokens;
    bpe_from_merges(vocabulary, merges, {}, "merges")->encode(word, vocabulary, tokens);
    std::vector<std::string> names(tokens.size());
    for (size_t at = 0; at < tokens.size(); ++at) names[at] = vocabulary.name(tokens[at]);
    ASSERT_EQ(names, merge_slowly(word, merges)) << "trial " << trial;
  }
}

Tokenizer tokenizer_from(const char* description) {
  const TemporaryFolder folder;
  folder.write("tokenizer.json", description);
  return Tokenizer::from_folder(folder.path());
}

TEST(Tokenizer, ServesManyThreadsAtOnce) {
  const Tokenizer tokenizer = tokenizer_from(R"({
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
      "decoder": {"type": "ByteLevel"},
      "model": {"vocab": {"a": 0, "Ġ": 1, "aa": 2}, "merges": ["a a"]}})");
  ASSERT_EQ(tokenizer.find("aa"), 2);
  std::vector<std::jthread> threads;
  for (size_t pairs = 1; pairs <= 4; ++pairs) {
    threads.emplace_back([&tokenizer, pairs] {
      std::string text;
      std::vector<Token> expected;
      for (int word = 0; word < 20'000; ++word) {
        text.append(2 * pairs, 'a').push_back(' ');
        expected.insert(expected.end(), pairs, 2);
        expected.push_back(1);
      }
      EXPECT_EQ(tokenizer.encode(text), expected);
      EXPECT_EQ(tokenizer.decode(expected), text);
    });
  }
}

}  // namespace
}  // namespace sprat::tokenization
