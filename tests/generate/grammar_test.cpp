#include <gmock/gmock.h>

#include <thread>

#include "sprat/base/json.h"
#include "sprat/base/utf8.h"
#include "sprat/generate/engine.h"
#include "sprat/generate/generation.h"
#include "sprat/generate/ngram_drafter.h"
#include "sprat/text/grammar/token_matcher.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "support/tiny_decoder.h"

namespace sprat {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// Like SentencePiece's: a leading space is stripped, and € exists only as three bytes.
Tokenizer small_tokenizer() {
  const std::vector<std::string> names = {
      "<end>", "<call>", "<think>", "▁", "▁[", "[", "]",      ",",      "\"",     "\"]",
      "a",     "b",      "ab",      "1", "<",  ">", "<0x61>", "<0xE2>", "<0x82>", "<0xAC>"};
  std::vector<std::string> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) {
    entries.push_back(formatted("{}: {}", json_quote(name), entries.size()));
  }
  const std::string start = R"({
    "added_tokens": [{"id": 0, "content": "<end>", "special": true},
                     {"id": 1, "content": "<call>", "special": true},
                     {"id": 2, "content": "<think>", "special": false}],
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
      {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "merges": [], "vocab": {)";
  const TemporaryFolder folder;
  folder.write("tokenizer.json", start + join(entries) + "}}}");
  return Tokenizer::from_folder(folder.path());
}

class Grammars : public testing::Test {
 protected:
  std::vector<std::string_view> allowed_after(const Grammar& grammar,
                                              const std::vector<std::string_view>& names,
                                              const TokenMatcher::Spell& spell = {}) const {
    TokenMatcher matcher(vocabulary.bind(grammar), spell);
    for (const std::string_view name : names) matcher.accept(*tokenizer.find(name));
    std::vector<std::string_view> allowed;
    matcher.allowed().for_each([&](Token token) { allowed.push_back(tokenizer.name(token)); });
    return allowed;
  }

  Completion generate(const Grammar& grammar, GenerationOptions options) const {
    options.grammar = vocabulary.bind(grammar);
    options.spell = [&](Token token, bool starts) { return tokenizer.piece(token, starts); };
    Engine engine(decoder, {.context = 300});
    Sequence sequence(engine);
    const Generation generation(sequence, std::vector<Token>{5, 6}, options);
    engine.run();
    return generation.completion();
  }

  Tokenizer tokenizer = small_tokenizer();
  GrammarVocabulary vocabulary{tokenizer, std::vector<Token>{0}};
  Decoder decoder = tiny_decoder(formats::q8_0);
  Grammar list = Grammar::of_schema(
      R"({"type": "array", "items": {"enum": ["ab", "€"]}, "minItems": 9, "maxItems": 12})",
      "list");
};

TEST_F(Grammars, Combine) {
  const Grammar letter = Grammar::choice({Grammar::literal("a"), Grammar::literal("ab")});
  const Grammar some = Grammar::sequence({Grammar::repeat(letter, 2, 3), Grammar::literal("b")});
  for (const char* text : {"aab", "ababb", "aaabb"}) EXPECT_TRUE(some.accepts(text)) << text;
  for (const char* text : {"", "ab", "abb", "aaaab"}) EXPECT_FALSE(some.accepts(text)) << text;
  const Grammar loops = Grammar::repeat(Grammar::repeat(letter, 0), 0);
  EXPECT_TRUE(loops.accepts("") && loops.accepts("aaba") && !loops.accepts("abb"));
  EXPECT_THAT(error_of([] { Grammar::choice({}); }), HasSubstr("at least one"));
  EXPECT_THAT(error_of([&] { Grammar::repeat(letter, 2, 1); }), HasSubstr("from 2 to 1"));
}

TEST_F(Grammars, NestWithoutUsingTheStack) {
  const Grammar letter = Grammar::literal("a");
  Grammar chain = letter;
  for (int link = 0; link < 200'000; ++link) chain = Grammar::sequence({letter, chain});
  EXPECT_FALSE(chain.accepts("aa"));
}

TEST_F(Grammars, TextEndsAtTheFirstMarker) {
  const std::string marker = "abaab";
  const Grammar until = Grammar::text_until(marker);
  for (unsigned bits = 1; bits < 1 << 11; ++bits) {
    std::string text;
    for (unsigned rest = bits; rest > 1; rest /= 2) text += "ab"[rest % 2];
    const size_t at = text.find(marker);
    EXPECT_EQ(until.accepts(text), at != text.npos && at + marker.size() == text.size()) << text;
  }
}

TEST_F(Grammars, TextIsValidUtf8) {
  const Grammar text = Grammar::text_until("");
  for (unsigned pair = 0x8000; pair <= 0xFFFF; pair += 0x10) {
    for (const char* rest : {"", "\x80", "\xBF\xBF"}) {
      const auto bytes = std::string{static_cast<char>(pair >> 8), static_cast<char>(pair)} + rest;
      EXPECT_EQ(text.accepts(bytes), find_invalid_utf8(bytes) == bytes.npos) << pair;
    }
  }
}

TEST_F(Grammars, ABareValueFollowsItsSchema) {
  const auto part = [](std::string_view pointer) {
    return Grammar::text_of_schema(R"({"$defs": {"short": {"type": "string", "maxLength": 3}},
      "properties": {"a": {"$ref": "#/$defs/short"}, "b": {"enum": ["x\"", "</", 1, ["y"]]}}})",
                                   "tool", "</", pointer);
  };
  const Grammar a = part("/properties/a");
  EXPECT_TRUE(a.accepts("\"\n<</") && !a.accepts("abcd</") && !a.accepts("</</"));
  const Grammar b = part("/properties/b");
  EXPECT_TRUE(b.accepts("x\"</") && b.accepts("1</") && b.accepts("[\"y\"]</"));
  EXPECT_FALSE(b.accepts("</</"));
}

TEST_F(Grammars, SpecialTokensSpellOnlyLiterals) {
  EXPECT_THAT(allowed_after(Grammar::literal("a<call>b"), {"a"}), ElementsAre("<call>", "<"));
  EXPECT_THAT(allowed_after(Grammar::literal("a<end>"), {"a"}), ElementsAre("<end>", "<"));
  EXPECT_THAT(allowed_after(Grammar::literal("a<end>b"), {"a"}), ElementsAre("<"));
  EXPECT_THAT(allowed_after(Grammar::text_until("<call>"), {"a", "<call>"}), ElementsAre("<end>"));
  for (const Grammar& text :
       {Grammar::text_until("b"), Grammar::of_schema(R"({"type": "string"})", ""),
        Grammar::of_schema(R"({"enum": ["<call>", "<think>"]})", "")}) {
    EXPECT_EQ(allowed_after(text, {"\""}).front(), "<think>");
  }
}

TEST_F(Grammars, TokensMaySplitACharacterOrShareAPiece) {
  EXPECT_THAT(allowed_after(list, {"[", "\""}),
              UnorderedElementsAre("a", "ab", "<0x61>", "<0xE2>"));
  EXPECT_THAT(allowed_after(list, {"[", "\"", "<0xE2>"}), ElementsAre("<0x82>"));
}

TEST_F(Grammars, OnlyTheFirstTokenLosesItsSpace) {
  EXPECT_THAT(allowed_after(list, {}), ElementsAre("▁", "▁[", "["));
  EXPECT_THAT(allowed_after(list, {"▁"}), ElementsAre("["));
  const auto continuing = [&](Token token, bool) { return tokenizer.piece(token); };
  EXPECT_THAT(allowed_after(list, {}, continuing), ElementsAre("["));
}

TEST_F(Grammars, TheMaskComesBeforeTheFilters) {
  TokenMask mask(200);
  for (const Token token : {1, 3, 4, 199}) mask.add(token);
  const std::vector<float> logits = {9, 0, 8, 1, -1};
  Sampler sampler({.top_k = 2, .biases = {{0, 100}, {4, 2}}}, {});
  const std::vector<Candidate> kept = sampler.candidates(logits, &mask);
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(std::pair(kept[0].token, kept[1].token), std::pair(3, 4));
  EXPECT_EQ(kept[0].weight, kept[1].weight);
}

TEST_F(Grammars, HoldUnderAnySamplingAndSpeculation) {
  const Sampling biased = {.seed = 3, .biases = {{0, 100}, {1, 100}, {99, 100}}};
  for (const Sampling& sampling :
       {Sampling{.temperature = 0}, Sampling{.top_k = 2}, biased, Sampling{.suppressed = {0}}}) {
    const Completion plain = generate(list, {.sampling = sampling});
    EXPECT_TRUE(list.accepts(plain.text)) << plain.text;
    EXPECT_EQ(plain.tokens.back(), 0);
    const Completion guessed =
        generate(list, {.sampling = sampling, .drafter = std::make_shared<NgramDrafter>()});
    EXPECT_EQ(guessed.tokens, plain.tokens);
    EXPECT_GT(guessed.accepted_drafts, 0);
  }
}

TEST_F(Grammars, ATextThatNoTokenSpellsIsAnError) {
  EXPECT_THAT(error_of([&] { generate(Grammar::literal("az"), {}); }), HasSubstr("no token"));
}

TEST_F(Grammars, ThreadsShareAVocabulary) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_THAT(allowed_after(list, {"▁"}), ElementsAre("[")); });
  }
}

}  // namespace
}  // namespace sprat
