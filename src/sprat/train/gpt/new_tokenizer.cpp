#include "sprat/train/gpt/new_tokenizer.h"

#include <algorithm>
#include <vector>

#include "sprat/base/json.h"
#include "sprat/base/strings.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/pre_tokenizers.h"
#include "sprat/train/gpt/merge_learner.h"

namespace sprat::train {
namespace {

namespace tk = tokenization;

constexpr std::string_view unknown_token = "<|unknown|>";

// Spaces are spelled as SentencePiece spells them, since GGUF can describe that form.
constexpr std::string_view character_steps = R"(
  "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
  "pre_tokenizer": null,
  "decoder": {"type": "Sequence", "decoders": [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "Fuse"}]},)";

constexpr std::string_view byte_level_steps = R"(
  "normalizer": null,
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
  "decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},)";

void for_each_document(std::string_view text, const std::function<void(std::string_view)>& visit) {
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(end_of_text, start), text.size());
    visit(text.substr(start, end - start));
    start = end + end_of_text.size();
  }
}

NewTokenizer files_of(LearnedMerges learned, std::string_view steps, bool has_unknown) {
  std::vector<std::string> specials;
  for (const std::string_view name : {end_of_text, unknown_token}) {
    if (name == unknown_token && !has_unknown) continue;
    specials.push_back(formatted(R"({{"id": {}, "content": "{}", "special": true, )"
                                 R"("normalized": false, "single_word": false, )"
                                 R"("lstrip": false, "rstrip": false}})",
                                 learned.tokens.size(), name));
    learned.tokens.emplace_back(name);
  }
  std::vector<std::string> vocabulary;
  vocabulary.reserve(learned.tokens.size());
  for (const std::string& name : learned.tokens) {
    vocabulary.push_back(formatted("{}:{}", json_quote(name), vocabulary.size()));
  }
  std::vector<std::string> merges;
  merges.reserve(learned.merges.size());
  for (const auto& [left, right] : learned.merges) {
    merges.push_back(json_quote(learned.tokens[left] + " " + learned.tokens[right]));
  }
  const std::string unknown = has_unknown ? json_quote(unknown_token) : "null";

  return {formatted(R"({{
  "version": "1.0",
  "added_tokens": [
    {}],{}
  "post_processor": null,
  "model": {{
    "type": "BPE",
    "unk_token": {},
    "fuse_unk": true,
    "vocab": {{{}}},
    "merges": [{}]
  }}
}}
)",
                    join(specials, ",\n    "), steps, unknown, join(vocabulary, ","),
                    join(merges, ",")),
          formatted(R"({{
  "tokenizer_class": "PreTrainedTokenizerFast",
  "bos_token": "{0}",
  "eos_token": "{0}",
  "unk_token": {1},
  "clean_up_tokenization_spaces": false,
  "model_input_names": ["input_ids", "attention_mask"]
}}
)",
                    end_of_text, unknown)};
}

}  // namespace

NewTokenizer character_tokenizer(std::span<const std::string_view> texts) {
  std::vector<bool> seen(0x110000);
  for (const std::string_view text : texts) {
    for_each_document(text, [&](std::string_view rest) {
      while (!rest.empty()) {
        const std::string_view character = tk::first_character(rest);
        seen[tk::code_of(character == " " ? tk::space_mark : character)] = true;
        rest.remove_prefix(character.size());
      }
    });
  }
  seen[tk::code_of(tk::space_mark)] = true;  // or a space in a prompt would be unknown
  LearnedMerges characters;
  for (char32_t code = 0; code < seen.size(); ++code) {
    if (seen[code]) tk::append_character(characters.tokens.emplace_back(), code);
  }
  return files_of(std::move(characters), character_steps, true);
}

NewTokenizer learn_bpe_tokenizer(std::string_view text, int64_t most_tokens) {
  const tk::Pattern word = tk::Pattern::regex(tk::gpt2_words);
  WordCounts counts;
  for_each_document(text, [&](std::string_view document) {
    word.for_each_match(document, [&](size_t begin, size_t end) {
      ++counts[std::string(document.substr(begin, end - begin))];
    });
  });
  return files_of(learn_merges(counts, most_tokens - 1), byte_level_steps, false);
}

}  // namespace sprat::train
