// The tokenizers of files from before GGUF, which give the ids that ctransformers gives.
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/old_models.h"
#include "sprat/text/tokenizer/old_tokens.h"
#include "sprat/text/tokenizer/readers.h"
#include "sprat/text/tokenizer/unigram.h"

namespace sprat::tokenization {
namespace {

// GPT-2's words, where all that is not ASCII counts as punctuation.
constexpr std::string_view ascii_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?[A-Za-z]+| ?[0-9]+| ?[^ \t-\rA-Za-z0-9]+)"
    R"(|[ \t-\r]+(?![^ \t-\r])|[ \t-\r]+)";

class OldReader {
 public:
  explicit OldReader(const GgufFile& file)
      : file_(file), old_(*file.old_vocabulary()), roles_(old_roles(file)) {}

  Pipeline read() {
    using enum old::Vocabulary::Method;
    switch (old_.method) {
      case longest_match: read_longest_match(); break;
      case scored_merges: read_scored_merges(); break;
      case ranked_merges: read_ranked_merges(); break;
      case unigram: read_unigram(); break;
    }
    pipeline_.bos = roles_.bos;
    pipeline_.eos = roles_.eos;
    if (roles_.turn_end) pipeline_.turn_ends = {*roles_.turn_end};
    pipeline_.added_tokens.push_back(whole_token(roles_.bos, old_bos_name, /*special=*/true));
    pipeline_.added_tokens.push_back(whole_token(roles_.eos, old_eos_name, /*special=*/true));
    return std::move(pipeline_);
  }

 private:
  // Of equal tokens, texts get the last.
  void add_tokens(std::string (*name_of)(std::string_view text)) {
    for (int64_t id = 0; const std::string& text : old_.tokens) {
      pipeline_.vocabulary.add(name_of(text), id++);
    }
  }

  AddedToken whole_token(Token id, std::string_view content, bool special = false) const {
    return {.id = id,
            .content = std::string(content),
            .spelling = std::string(pipeline_.vocabulary.name(id)),
            .special = special};
  }

  std::vector<AddedToken> markers() const {
    std::vector<AddedToken> tokens;
    tokens.reserve(roles_.markers.size());
    for (const Token id : roles_.markers) tokens.push_back(whole_token(id, old_.tokens[id]));
    return tokens;
  }

  void read_longest_match() {
    add_tokens(to_byte_alphabet);
    pipeline_.added_tokens = markers();
    pipeline_.pre_tokenizers = {pre_tokenizers::split(Pattern::regex(ascii_words)),
                                pre_tokenizers::byte_level()};
    pipeline_.model = longest_match(pipeline_.vocabulary);
    pipeline_.decoders = {decoders::byte_level()};
    // Some converters wrote U+FFFD for every token that is only part of a character.
    if (pipeline_.vocabulary.find(to_byte_alphabet("\x80"))) return;
    pipeline_.warnings.push_back(
        formatted("{} has no tokens for parts of characters, so some will be dropped from texts",
                  file_.path()));
  }

  void read_ranked_merges() {
    add_tokens(to_byte_alphabet);
    const MergeList merges = old_merges(file_, pipeline_.vocabulary);
    pipeline_.model = old_falcon_words(
        markers(), bpe_from_merges(pipeline_.vocabulary, merges, {}, file_.path()));
    pipeline_.decoders = {decoders::byte_level()};
  }

  // The tokens have plain spaces, and none is put before a text.
  void read_scored_merges() {
    add_tokens([](std::string_view text) {
      const bool is_part = text.size() == 1 && static_cast<unsigned char>(text.front()) >= 0x80;
      return is_part ? byte_token_name(text.front()) : std::string(text);
    });
    pipeline_.model = bpe_from_scores(pipeline_.vocabulary, old_scores(old_),
                                      {.unknown = 0, .byte_fallback = true});
    pipeline_.before_text = {roles_.bos};
    pipeline_.decoders = {decoders::byte_fallback(), decoders::fuse()};
  }

  void read_unigram() {
    add_tokens([](std::string_view text) { return std::string(text); });
    pipeline_.normalizers = {normalizers::replace(Pattern::literal(" "), std::string(space_mark))};
    pipeline_.model =
        unigram(pipeline_.vocabulary, old_scores(old_), {.unknown = 0, .float_sums_from = -1});
    pipeline_.decoders = {decoders::replace(Pattern::literal(space_mark), " "), decoders::fuse()};
  }

  const GgufFile& file_;
  const old::Vocabulary& old_;
  OldRoles roles_;
  Pipeline pipeline_;
};

}  // namespace

Pipeline read_old(const GgufFile& file) { return OldReader(file).read(); }

}  // namespace sprat::tokenization
