#include "sprat/io/gguf.h"
#include "sprat/io/old/tiny_gpt.h"
#include "sprat/text/tokenizer/bpe.h"
#include "sprat/text/tokenizer/character_map.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/families.h"
#include "sprat/text/tokenizer/readers.h"
#include "sprat/text/tokenizer/sentencepiece.h"
#include "sprat/text/tokenizer/unigram.h"
#include "sprat/text/tokenizer/wordpiece.h"

namespace sprat::tokenization {
namespace {

// GGUF has room for three end tokens and many files fill in only one, so the others are known by
// name. No ordinary text has these, and they count even where a converter took them for text.
constexpr std::string_view turn_end_names[] = {"<|im_end|>",
                                               "<|eot_id|>",
                                               "<|eom_id|>",
                                               "<|eot|>",
                                               "<|end|>",
                                               "<|endoftext|>",
                                               "<|end_of_text|>",
                                               "<end_of_turn>",
                                               "<end_of_utterance>",
                                               "<turn|>",
                                               "<|tool_response>",
                                               "<|return|>",
                                               "<|call|>",
                                               "<|calls|>",
                                               "<|flush|>",
                                               "<|END_OF_TURN_TOKEN|>",
                                               "<｜end▁of▁sentence｜>",
                                               "<|EOT|>"};
// These end a turn only in files that mark them as control tokens.
constexpr std::string_view plain_end_names[] = {"</s>", "<eos>", "<EOT>", "[EOT]", "[EOS]"};

// GGUF marks the tokens that start a word, where BERT marks those that do not. Converters leave
// control tokens unmarked, and early ones did so with every name in brackets.
std::string wordpiece_name(std::string_view name, TokenType type) {
  if (is_special(type) || (name.starts_with('[') && name.ends_with(']'))) return std::string(name);
  const bool starts_word = name.starts_with(space_mark) && name != space_mark;
  return starts_word ? std::string(name.substr(space_mark.size())) : formatted("##{}", name);
}

class GgufReader {
 public:
  explicit GgufReader(const GgufFile& file) : file_(file) {}

  Pipeline read() {
    if (const GgufValue* json = file_.find("tokenizer.huggingface.json")) {
      pipeline_ = read_tokenizer_json(json->text(), json->where());
      read_roles();
    } else {
      read_metadata();
    }
    return std::move(pipeline_);
  }

 private:
  static std::string key(std::string_view name) { return formatted("tokenizer.ggml.{}", name); }
  const GgufValue* find(std::string_view name) const { return file_.find(key(name)); }
  const GgufValue& at(std::string_view name) const { return file_.at(key(name)); }
  bool flag(std::string_view name, bool fallback) const {
    return find(name) ? at(name).boolean() : fallback;
  }

  std::optional<Token> token(std::string_view name) const {
    if (!find(name)) return std::nullopt;
    const int64_t id = at(name).integer();
    if (id == -1 || id == UINT32_MAX) return std::nullopt;  // how converters write "none"
    if (id < 0 || id >= pipeline_.vocabulary.size()) {
      fail(Fault::file, "{} is {}, but the vocabulary has {} tokens", at(name).where(), id,
           pipeline_.vocabulary.size());
    }
    return static_cast<Token>(id);
  }

  const GgufValue& one_for_each_token(std::string_view name) const {
    if (at(name).size() != at("tokens").size()) {
      fail(Fault::file, "{} has {} entries for {} tokens", at(name).where(), at(name).size(),
           at("tokens").size());
    }
    return at(name);
  }

  void read_metadata() {
    const std::string_view model = at("model").text();
    if (model != "gpt2" && model != "llama" && model != "gemma4" && model != "bert" &&
        model != "t5") {
      fail(Fault::unsupported, "{} is {}, which sprat does not support", at("model").where(),
           json_quote(model));
    }
    read_vocabulary(/*wordpiece=*/model == "bert");
    read_roles();
    if (model == "bert") return read_wordpiece();
    const bool is_unigram = model == "t5";
    if (find("precompiled_charsmap") && !is_unigram) {
      fail(Fault::unsupported, "{} is not supported with BPE", at("precompiled_charsmap").where());
    }
    read_normalizers();
    bool adds_bos = !is_unigram;
    if (model == "gpt2") {
      adds_bos = read_byte_level();
    } else if (is_unigram) {
      read_unigram();
    } else {
      read_space_marked(/*scored=*/model == "llama");
    }
    adds_bos = flag("add_bos_token", adds_bos) && pipeline_.bos;
    const bool adds_eos = flag("add_eos_token", is_unigram) && pipeline_.eos;
    if (adds_bos) pipeline_.before_text = {*pipeline_.bos};
    if (adds_eos) pipeline_.after_text = {*pipeline_.eos};
    if (adds_bos && adds_eos) pipeline_.pair = roberta_pair(*pipeline_.bos, *pipeline_.eos);
  }

  void read_wordpiece() {
    const auto required = [&](std::initializer_list<const char*> roles, const char* usual) {
      for (const char* role : roles) {
        if (const std::optional<Token> id = token(role)) return *id;
      }
      if (const std::optional<Token> id = pipeline_.vocabulary.find(usual)) return *id;
      fail(Fault::file, "{} lacks the token {}", at("tokens").where(), usual);
    };
    const Token unknown = required({"unknown_token_id"}, "[UNK]");
    const Token cls = required({"cls_token_id", "bos_token_id"}, "[CLS]");
    const Token sep = required({"seperator_token_id", "eos_token_id"}, "[SEP]");  // GGUF's spelling
    const bool lowers = flag("normalizer.lowercase", true);
    use_bert_steps(pipeline_,
                   {.strips_accents = flag("normalizer.strip_accents", lowers), .lowers = lowers},
                   unknown, cls, sep);
  }

  void read_unigram() {
    if (const GgufValue* stored = find("precompiled_charsmap")) {
      const std::vector<int64_t> bytes = stored->integers();
      const std::string map(bytes.begin(), bytes.end());
      pipeline_.normalizers.push_back(normalizers::map_longest(map, {}, stored->where()));
    }
    use_space_marks(pipeline_,
                    flag("add_space_prefix", false) ? PrependScheme::always : PrependScheme::never,
                    flag("remove_extra_whitespaces", false));
    pipeline_.model = unigram(
        pipeline_.vocabulary, one_for_each_token("scores").numbers(),
        {.unknown = unknown_ ? unknown_ : token("unknown_token_id"), .byte_fallback = true});
  }

  void read_vocabulary(bool wordpiece) {
    const std::vector<std::string_view> names = at("tokens").texts();
    if (names.empty()) fail(Fault::file, "{} is empty", at("tokens").where());
    std::vector<int64_t> types;
    if (find("token_type")) types = one_for_each_token("token_type").integers();
    // The first converters wrote the bytes themselves, of which this one is no UTF-8.
    const bool holds_bytes = at("model").text() == "gpt2" &&
                             std::find(names.begin(), names.end(), "\x80") != names.end();
    for (size_t id = 0; id < names.size(); ++id) {
      const std::string_view name = names[id];
      TokenType type = types.empty() ? TokenType::normal : static_cast<TokenType>(types[id]);
      if (name.starts_with('<') &&
          std::count(std::begin(turn_end_names), std::end(turn_end_names), name) > 0) {
        type = TokenType::control;
      }
      const bool is_added = is_special(type) || type == TokenType::user_defined;
      std::string spelled = holds_bytes && !is_added ? to_byte_alphabet(name) : std::string(name);
      pipeline_.vocabulary.add(wordpiece ? wordpiece_name(name, type) : std::move(spelled),
                               static_cast<int64_t>(id), use_of(type));
      if (type == TokenType::unknown) unknown_ = id;
      if (is_added) add_token(id, is_special(type));
    }
    if (!types.empty()) return;
    for (const char* role : {"bos_token_id", "eos_token_id", "unknown_token_id"}) {
      if (const std::optional<Token> id = token(role)) add_token(*id, /*special=*/true);
    }
  }

  void add_token(Token id, bool special) {
    const std::string name(pipeline_.vocabulary.name(id));
    pipeline_.added_tokens.push_back(
        {.id = id, .content = name, .spelling = name, .special = special});
  }

  void read_roles() {
    const Vocabulary& vocabulary = pipeline_.vocabulary;
    pipeline_.bos = token("bos_token_id");
    pipeline_.eos = token("eos_token_id");
    for (const char* role : {"eot_token_id", "eom_token_id"}) {
      if (const std::optional<Token> id = token(role)) pipeline_.turn_ends.push_back(*id);
    }
    // Where a reply has several messages, <|end|> only separates them.
    const bool several_messages = vocabulary.find("<|return|>") || vocabulary.find("<|flush|>");
    for (const std::string_view name : turn_end_names) {
      if (name == "<|end|>" && several_messages) continue;
      if (const std::optional<Token> id = vocabulary.find(name)) pipeline_.turn_ends.push_back(*id);
    }
    for (const AddedToken& added : pipeline_.added_tokens) {
      if (added.special &&
          std::count(std::begin(plain_end_names), std::end(plain_end_names), added.content) > 0) {
        pipeline_.turn_ends.push_back(added.id);
      }
    }
  }

  void read_normalizers() {
    auto& steps = pipeline_.normalizers;
    if (flag("normalizer.nfc", false)) steps.push_back(normalizers::unicode(NormalForm::nfc));
    if (flag("normalizer.strip_accents", false)) {
      steps.push_back(normalizers::unicode(NormalForm::nfd));
      steps.push_back(normalizers::remove(R"(\p{Mn})"));
    }
    if (flag("normalizer.lowercase", false)) steps.push_back(normalizers::lowercase());
  }

  void read_merges(BpeOptions options) {
    const GgufValue& lines = at("merges");
    MergeList merges;
    for (const std::string_view line : lines.texts()) merges.add_line(line, lines.where());
    pipeline_.model =
        bpe_from_merges(pipeline_.vocabulary, merges, std::move(options), lines.where());
  }

  // Falcon's files of 2023 are older than the key, and all its models split text alike.
  std::string_view unstated_pre_tokenizer() const {
    const GgufValue* architecture = file_.find("general.architecture");
    return architecture != nullptr && architecture->text() == "falcon" ? "falcon" : "default";
  }

  // Returns whether the family starts texts with BOS.
  bool read_byte_level() {
    const std::string_view name = find("pre") ? at("pre").text() : unstated_pre_tokenizer();
    const Family* family = find_family(name);
    if (family == nullptr) {
      fail(Fault::unsupported,
           "{} is {}, a pre-tokenizer that sprat does not know; use the "
           "model's Hugging Face folder, whose tokenizer.json describes it",
           at("pre").where(), json_quote(name));
    }
    if (name == "default") {
      pipeline_.warnings.push_back(formatted(
          "{} does not name its pre-tokenizer, so text may not be split as in training; convert "
          "the model again to mend that",
          file_.path()));
    }
    use_byte_level(pipeline_, *family, flag("add_space_prefix", false));
    read_merges({.ignore_merges = family->ignores_merges});
    // Added tokens are stored as plain text, and the decoder must give that back.
    for (AddedToken& added : pipeline_.added_tokens)
      added.spelling = to_byte_alphabet(added.content);
    return family->adds_bos;
  }

  void read_space_marked(bool scored) {
    PrependScheme scheme = PrependScheme::always;
    if (const GgufValue* name = find("metaspace.prepend_scheme")) {
      const auto named = prepend_scheme_named(name->text());
      if (!named) fail(Fault::file, "{} should be always, first or never", name->where());
      scheme = *named;
    }
    use_space_marks(pipeline_, flag("add_space_prefix", scored) ? scheme : PrependScheme::never,
                    flag("remove_extra_whitespaces", false));
    BpeOptions options{.unknown = unknown_ ? unknown_ : token("unknown_token_id"),
                       .fuse_unknown = true,
                       .byte_fallback = true};
    if (!scored) return read_merges(std::move(options));
    // Early converters left SentencePiece's usual names to speak for themselves.
    if (!find("bos_token_id")) pipeline_.bos = pipeline_.vocabulary.find("<s>");
    if (!find("eos_token_id")) pipeline_.eos = pipeline_.vocabulary.find("</s>");
    pipeline_.model = bpe_from_scores(pipeline_.vocabulary, one_for_each_token("scores").numbers(),
                                      std::move(options));
    restore_phi3_flags();
  }

  // GGUF drops the flags of added tokens, and Phi-3's chat markers swallow the newline after them.
  void restore_phi3_flags() {
    const GgufValue* architecture = file_.find("general.architecture");
    if (architecture == nullptr || !architecture->text().starts_with("phi")) return;
    if (!pipeline_.vocabulary.find("<|assistant|>")) return;
    for (AddedToken& added : pipeline_.added_tokens) {
      added.strips_right =
          added.content != "<s>" && added.content != "<unk>" && added.content != "<|endoftext|>";
    }
  }

  const GgufFile& file_;
  Pipeline pipeline_;
  std::optional<Token> unknown_;
};

}  // namespace

Pipeline read_gguf(const GgufFile& file) {
  const GgufValue* model = file.find("tokenizer.ggml.model");
  if (model != nullptr && model->text() == old::tgpt_family) return tiny_gpt_pipeline();
  return file.old_vocabulary() != nullptr ? read_old(file) : GgufReader(file).read();
}

}  // namespace sprat::tokenization
