#include "sprat/text/old_export.h"

#include <algorithm>

#include "sprat/base/strings.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/derived_merges.h"
#include "sprat/text/tokenizer/old_tokens.h"
#include "sprat/text/tokenizer/sentencepiece.h"

namespace sprat {
namespace {

namespace tk = tokenization;

// Some converters wrote U+FFFD for each byte that is no character. But the bytes stand together, in
// the order of their spellings. NeoX leaves out those that UTF-8 never uses.
void restore_bytes(std::vector<std::string>& tokens) {
  for (const bool has_unused : {true, false}) {
    std::vector<std::string> bytes;
    for (int byte = 0; byte < 256; ++byte) {
      const bool is_used = byte < 0xC0 || (byte > 0xC1 && byte < 0xF5);
      if (is_used || has_unused) bytes.emplace_back(1, static_cast<char>(byte));
    }
    std::ranges::sort(bytes, {}, tk::to_byte_alphabet);
    const auto lost = std::ranges::search(tokens, bytes, {}, {}, repair_utf8);
    if (!lost.empty()) std::ranges::copy(bytes, lost.begin());
  }
}

// GGUF's names must differ, so a token whose name is taken stays padding.
class OldTokenizerExport {
 public:
  OldTokenizerExport(const GgufFile& file, int64_t size, GgufHeader& header)
      : file_(file),
        old_(*file.old_vocabulary()),
        roles_(tk::old_roles(file)),
        header_(header),
        types_(size, static_cast<int32_t>(unused)) {}

  std::vector<std::string> write() {
    using Method = old::Vocabulary::Method;
    const bool is_scored = old_.method == Method::scored_merges;
    const bool has_marks = is_scored || old_.method == Method::unigram;
    if (has_marks) {
      write_space_marked(is_scored);
    } else {
      write_byte_level(/*derives=*/old_.method == Method::longest_match);
    }
    write_vocabulary();
    header_.set_count(key("bos_token_id"), roles_.bos);
    header_.set_count(key("eos_token_id"), roles_.eos);
    if (roles_.turn_end) header_.set_count(key("eot_token_id"), *roles_.turn_end);
    header_.set_flag(key("add_bos_token"), is_scored);
    header_.set_flag(key("add_eos_token"), false);
    header_.set_flag(key("add_space_prefix"), false);
    if (has_marks) return {};
    return {
        "The GGUF file splits texts as the model's own tokenizer does, which the old file only "
        "approximates, so some get other tokens"};
  }

 private:
  using enum tk::TokenType;

  static std::string key(std::string_view name) { return formatted("tokenizer.ggml.{}", name); }
  Token count() const { return static_cast<Token>(old_.tokens.size()); }

  void offer(Token id, std::string_view name, tk::TokenType type) {
    if (name.empty() || !names_.name(id).empty() || names_.find(name) ||
        find_invalid_utf8(name) != name.npos) {
      return;
    }
    names_.add(name, id);
    types_[id] = static_cast<int32_t>(type);
  }

  void write_space_marked(bool is_scored) {
    constexpr Token first_byte = 3;
    offer(0, is_scored ? "<unk>" : old_.tokens[0], roles_.eos == 0 ? control : unknown);
    if (is_scored) offer(roles_.bos, "<s>", control);
    offer(roles_.eos, is_scored ? "</s>" : old_.tokens[roles_.eos], control);
    const tk::Pattern space = tk::Pattern::literal(" ");
    for (Token id = count(); id-- > 0;) {
      const std::string& text = old_.tokens[id];
      const auto lead = static_cast<unsigned char>(text[0]);
      if (is_scored && text.size() == 1 && (id == first_byte + lead || lead >= 0x80)) {
        offer(id, tk::byte_token_name(lead), byte);
      } else {
        offer(id, space.replace_all(text, tk::space_mark), tk::byte_of_token(text) ? byte : normal);
      }
    }
    const std::vector<double> given = tk::old_scores(old_);
    std::vector<float> scores(given.begin(), given.end());
    scores.resize(types_.size());
    header_.set_text(key("model"), is_scored ? "llama" : "t5");
    header_.set_text(key("pre"), "default");
    header_.set_numbers(key("scores"), scores);
    header_.set_count(key("unknown_token_id"), 0);
  }

  void write_byte_level(bool derives) {
    std::vector<std::string> tokens = old_.tokens;
    restore_bytes(tokens);
    for (const Token id : {roles_.eos, roles_.turn_end.value_or(roles_.eos)}) {
      if (tokens[id].size() > 1) offer(id, tokens[id], control);
    }
    for (const Token id : roles_.markers) {
      if (tokens[id].size() > 1) offer(id, tokens[id], user_defined);
    }
    header_.set_texts(key("merges"), derives ? derived_merges(tokens) : listed_merges(tokens));
    header_.set_text(key("model"), "gpt2");
    header_.set_text(key("pre"), old_.pre_tokenizer);
  }

  std::vector<std::string> listed_merges(const std::vector<std::string>& tokens) {
    for (Token id = 0; id < count(); ++id) offer(id, tk::to_byte_alphabet(tokens[id]), normal);
    return tk::old_merges(file_, names_).lines();
  }

  // What no merge makes was added to the vocabulary. So were NeoX's runs of spaces, of which the
  // first repeats an earlier token.
  std::vector<std::string> derived_merges(const std::vector<std::string>& tokens) {
    const auto merges = tk::derive_merges(tokens);
    bool spaces_are_added = false;
    for (Token id = 0; id < count(); ++id) {
      const std::string& text = tokens[id];
      const bool is_spaces = text.size() > 1 && text.find_first_not_of(' ') == text.npos;
      spaces_are_added = spaces_are_added || (is_spaces && !merges[id]);
      const bool is_added = text.size() > 1 && (!merges[id] || (is_spaces && spaces_are_added));
      if (is_added) offer(id, text, user_defined);
      offer(id, tk::to_byte_alphabet(text), normal);
    }
    const auto is_normal = [&](Token id) { return types_[id] == static_cast<int32_t>(normal); };
    std::vector<std::string> lines;
    for (Token id = 0; id < count(); ++id) {
      if (!merges[id]) continue;
      const auto [left, right] = *merges[id];
      if (!is_normal(id) || !is_normal(left) || !is_normal(right)) continue;
      lines.push_back(formatted("{} {}", names_.name(left), names_.name(right)));
    }
    return lines;
  }

  void write_vocabulary() {
    std::vector<std::string> names(types_.size());
    for (Token id = 0; id < std::ssize(names); ++id) {
      names[id] = names_.name(id).empty() ? formatted("[PAD{}]", id) : std::string(names_.name(id));
    }
    header_.set_texts(key("tokens"), names);
    header_.set_integers(key("token_type"), types_);
  }

  const GgufFile& file_;
  const old::Vocabulary& old_;
  tk::OldRoles roles_;
  GgufHeader& header_;
  tk::Vocabulary names_;
  std::vector<int32_t> types_;
};

}  // namespace

std::vector<std::string> export_old_tokenizer(const GgufFile& file, int64_t size,
                                              GgufHeader& header) {
  return OldTokenizerExport(file, size, header).write();
}

}  // namespace sprat
