#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"
#include "sprat/text/tokenizer/families.h"
#include "sprat/text/tokenizer/readers.h"
#include "sprat/text/tokenizer/vocabulary_json.h"
#include "sprat/text/tokenizer/wordpiece.h"

namespace sprat::tokenization {
namespace {

// vocab.json and merges.txt leave the rest to the class that tokenizer_config.json names.
struct TokenizerClass {
  std::string_view name;
  std::string_view family;
  bool composes = false;
  bool wraps_text = false;
};
constexpr TokenizerClass tokenizer_classes[] = {
    {"GPT2Tokenizer", "gpt-2"},
    {"CodeGenTokenizer", "gpt-2"},
    {.name = "GPTNeoXTokenizer", .family = "gpt-2", .composes = true},
    {.name = "Qwen2Tokenizer", .family = "qwen2", .composes = true},
    {.name = "RobertaTokenizer", .family = "gpt-2", .wraps_text = true},
    {.name = "BartTokenizer", .family = "gpt-2", .wraps_text = true}};

// The classes that take BERT's steps with a vocab.txt.
constexpr std::string_view wordpiece_classes[] = {"BertTokenizer", "DistilBertTokenizer",
                                                  "ElectraTokenizer"};

bool names_class(std::string_view given, std::string_view name) {
  return given == name || given == std::string(name) + "Fast";
}

[[noreturn]] void refuse_class(const Json& given, std::string_view name) {
  fail(Fault::unsupported, "{} is {}, which sprat supports only with a tokenizer.json",
       given.where(), json_quote(name));
}

// Each line is a token, and its number is the id.
Vocabulary read_vocab_txt(const std::string& path) {
  const MappedFile file(path);
  Vocabulary vocabulary;
  for (const std::string_view line : lines_of(utf8_text(file.text(), path))) {
    vocabulary.add(line.substr(0, line.find_last_not_of(" \t") + 1), vocabulary.size());
  }
  return vocabulary;
}

// A special token is given as its text, or as an object that holds it.
std::string content_of(const Json& token) {
  return token.is_object() ? token["content"].text() : token.text();
}

class FolderReader {
 public:
  explicit FolderReader(const std::string& folder)
      : folder_(folder),
        config_(Json::read_if_present(path("tokenizer_config.json"))),
        special_names_(Json::read_if_present(path("special_tokens_map.json"))) {}

  Pipeline read() {
    if (has("tokenizer.json")) {
      const MappedFile file(path("tokenizer.json"));
      pipeline_ = read_tokenizer_json(file.text(), file.path());
      add_configured_tokens(/*only_new=*/true);
      read_roles();
    } else if (has("tokenizer.model")) {
      read_sentencepiece_folder();
    } else if (has("vocab.json") && has("merges.txt")) {
      read_vocabulary_and_merges();
    } else if (has("vocab.txt")) {
      read_wordpiece_folder();
    } else {
      fail(Fault::file,
           "{} has no tokenizer; it needs tokenizer.json, tokenizer.model, vocab.txt, or "
           "vocab.json with merges.txt",
           folder_);
    }
    return std::move(pipeline_);
  }

 private:
  std::string path(std::string_view name) const { return formatted("{}/{}", folder_, name); }
  bool has(std::string_view name) const { return access(path(name).c_str(), F_OK) == 0; }
  Json special(std::string_view role) const {
    return config_[role].present() ? config_[role] : special_names_[role];
  }

  void read_sentencepiece_folder() {
    PrependScheme scheme =
        config_["legacy"].boolean_or(false) ? PrependScheme::always : PrependScheme::first;
    if (!config_["add_prefix_space"].boolean_or(true)) scheme = PrependScheme::never;
    pipeline_ = read_sentencepiece(path("tokenizer.model"), scheme);
    apply_config(/*adds_bos=*/true, /*adds_eos=*/false);
  }

  const TokenizerClass& tokenizer_class() const {
    const Json given = config_["tokenizer_class"];
    std::string name = given.text_or("GPT2Tokenizer");
    // Without a class, transformers goes by the type of model.
    if (!given.present()) {
      const std::string type = Json::read_if_present(path("config.json"))["model_type"].text_or("");
      if (type.starts_with("qwen")) name = "Qwen2Tokenizer";
      if (type == "roberta" || type == "bart") name = "RobertaTokenizer";
    }
    for (const TokenizerClass& known : tokenizer_classes) {
      if (names_class(name, known.name)) return known;
    }
    refuse_class(given, name);
  }

  void read_wordpiece_folder() {
    const std::string name = config_["tokenizer_class"].text_or("BertTokenizer");
    if (std::ranges::none_of(wordpiece_classes,
                             [&](std::string_view known) { return names_class(name, known); })) {
      refuse_class(config_["tokenizer_class"], name);
    }
    pipeline_.vocabulary = read_vocab_txt(path("vocab.txt"));
    const auto token = [&](const char* role, const char* usual) {
      const std::string content = special(role).present() ? content_of(special(role)) : usual;
      const std::optional<Token> id = pipeline_.vocabulary.find(content);
      if (!id) fail(Fault::file, "{} lacks the token {}", path("vocab.txt"), json_quote(content));
      mark_special(content);
      return *id;
    };
    const Token unknown = token("unk_token", "[UNK]");
    const Token cls = token("cls_token", "[CLS]");
    const Token sep = token("sep_token", "[SEP]");
    for (const char* usual : {"[PAD]", "[MASK]"}) mark_special(usual);
    apply_config(/*adds_bos=*/false, /*adds_eos=*/false);
    const bool lowers = config_["do_lower_case"].boolean_or(true);
    use_bert_steps(pipeline_,
                   {.separates_chinese = config_["tokenize_chinese_chars"].boolean_or(true),
                    .strips_accents = config_["strip_accents"].boolean_or(lowers),
                    .lowers = lowers},
                   unknown, cls, sep);
  }

  void read_vocabulary_and_merges() {
    const TokenizerClass& kind = tokenizer_class();
    const MappedFile file(path("vocab.json"));
    Vocabulary& vocabulary = pipeline_.vocabulary;
    vocabulary = parse_vocabulary_json(file.text(), file.path());
    pipeline_.model =
        bpe_from_merges(vocabulary, read_merges_txt(path("merges.txt")), {}, path("merges.txt"));
    if (kind.composes) pipeline_.normalizers.push_back(normalizers::unicode(NormalForm::nfc));
    use_byte_level(pipeline_, *find_family(kind.family),
                   config_["add_prefix_space"].boolean_or(false));
    pipeline_.bos = vocabulary.find(kind.wraps_text ? "<s>" : "<|endoftext|>");
    pipeline_.eos = vocabulary.find(kind.wraps_text ? "</s>" : "<|endoftext|>");
    for (const std::optional<Token> id : {pipeline_.bos, pipeline_.eos}) {
      if (id) mark_special(std::string(vocabulary.name(*id)));
    }
    apply_config(/*adds_bos=*/kind.wraps_text, /*adds_eos=*/kind.wraps_text);
    if (kind.wraps_text && pipeline_.bos && pipeline_.eos) {
      pipeline_.pair = roberta_pair(*pipeline_.bos, *pipeline_.eos);
    }
  }

  // What tokenizer.json would say, for the files that do not.
  void apply_config(bool adds_bos, bool adds_eos) {
    for (const auto& [name, id] : Json::read_if_present(path("added_tokens.json")).members()) {
      add_token({.content = name, .spelling = name}, id.integer());
    }
    add_configured_tokens(/*only_new=*/false);
    for (const char* role : {"bos_token", "eos_token", "unk_token", "pad_token", "sep_token",
                             "cls_token", "mask_token"}) {
      if (special(role).present()) mark_special(content_of(special(role)));
    }
    for (const Json& token : special("additional_special_tokens").items()) {
      mark_special(content_of(token));
    }
    read_roles();
    if (config_["add_bos_token"].boolean_or(adds_bos) && pipeline_.bos) {
      pipeline_.before_text = {*pipeline_.bos};
    }
    if (config_["add_eos_token"].boolean_or(adds_eos) && pipeline_.eos) {
      pipeline_.after_text = {*pipeline_.eos};
    }
  }

  void add_token(AddedToken token, int64_t id) {
    if (pipeline_.vocabulary.find(token.content) != id) {
      pipeline_.vocabulary.add(token.content, id, Vocabulary::Use::reserved);
    }
    token.id = static_cast<Token>(id);
    token.normalized = false;
    pipeline_.added_tokens.push_back(std::move(token));
  }

  void add_configured_tokens(bool only_new) {
    for (const auto& [key, entry] : config_["added_tokens_decoder"].members()) {
      int64_t id = 0;
      const char* end = key.data() + key.size();
      if (const auto [stop, error] = std::from_chars(key.data(), end, id);
          stop != end || error != std::errc()) {
        fail(Fault::file, "{} should be keyed by a token's id", entry.where());
      }
      AddedToken token = read_added_token(entry);
      if (!only_new || !pipeline_.vocabulary.find(token.content)) add_token(std::move(token), id);
    }
  }

  void mark_special(const std::string& name) {
    bool added = false;
    for (AddedToken& token : pipeline_.added_tokens) {
      if (token.content == name) token.special = added = true;
    }
    if (const std::optional<Token> id = pipeline_.vocabulary.find(name); id && !added) {
      add_token({.content = name, .spelling = name, .special = true}, *id);
    }
  }

  void read_roles() {
    read_role("bos_token", pipeline_.bos);
    read_role("eos_token", pipeline_.eos);
  }

  // A role that the tokenizer's files leave open is filled from the model's config.
  void read_role(const std::string& role, std::optional<Token>& token) const {
    if (const Json name = special(role); name.present()) {
      token = pipeline_.vocabulary.find(content_of(name));
    } else if (!token) {
      const Json id = Json::read_if_present(path("config.json"))[role + "_id"];
      if (id.is_number() && id.integer() >= 0 && id.integer() < pipeline_.vocabulary.size()) {
        token = id.integer();
      }
    }
  }

  std::string folder_;
  Json config_;
  Json special_names_;
  Pipeline pipeline_;
};

}  // namespace

MergeList read_merges_txt(const std::string& path) {
  const MappedFile file(path);
  MergeList merges;
  for (std::string_view rest = utf8_text(file.text(), path); !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty() && !line.starts_with("#version")) merges.add_line(line, path);
  }
  if (merges.size() == 0) fail(Fault::file, "{} holds no merges; download it again", path);
  return merges;
}

Pipeline read_folder(const std::string& folder) { return FolderReader(folder).read(); }

}  // namespace sprat::tokenization
