#include "sprat/text/gguf_export.h"

#include <algorithm>
#include <filesystem>

#include "sprat/base/utf8.h"
#include "sprat/text/chat_template.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/families.h"
#include "sprat/text/tokenizer/readers.h"
#include "sprat/text/tokenizer/sentencepiece.h"
#include "sprat/text/tokenizer/vocabulary_json.h"

namespace sprat {
namespace {

namespace tk = tokenization;

constexpr std::string_view telling_text =
    "Hello, wORLD!  It's I'LL they'Re camelCaseWord HTTPServer's 1 22 333 4444 1234567.89 "
    "x86_64\n\n"
    "\tif (a[i]<=b^c) {`d`|~e}; //path/to\n/ $5+6 .net !\n \r\n   caf\u00e9 cafe\u0301 \ufb01n "
    "\u2167 "
    "\u0663\u0664 Привет, мир。中文字符abc、ひらがな 한국어 हिन्दी ไทย 🦙🙂 … end  ";

// Of the names that mean one way of splitting, those that llama.cpp has known longest.
constexpr std::string_view exported_families[] = {
    "gpt-2",      "smollm",         "llama-bpe",    "dbrx",       "qwen2",
    "qwen35",     "gpt-4o",         "tekken",       "falcon",     "bloom",
    "viking",     "kimi-k2",        "minicpm5",     "tiny_aya",   "seed-coder",
    "exaone-moe", "deepseek-coder", "deepseek-llm", "deepseek-v3"};

std::vector<std::string> words_of(const tk::Pipeline& pipeline, tk::Span span) {
  const tk::Text text = tk::normalize(pipeline.normalizers, span);
  std::vector<std::string> words;
  tk::pre_tokenize(pipeline.pre_tokenizers, {text.text, text.starts_text},
                   [&](tk::Span word) { words.emplace_back(word.text); });
  return words;
}

// A pipeline's steps are opaque, so what GGUF needs to know of them is found by trying them.
class TokenizerExport {
 public:
  TokenizerExport(const std::string& folder, int64_t size, GgufHeader& header)
      : folder_(folder),
        pipeline_(tk::read_folder(folder)),
        size_(std::max(size, pipeline_.vocabulary.size())),
        header_(header) {}

  void write(std::span<const Token> end_tokens) {
    write_model();
    write_roles(end_tokens);
    write_vocabulary();
    header_.set_flag(key("add_bos_token"), !pipeline_.before_text.empty());
    header_.set_flag(key("add_eos_token"), !pipeline_.after_text.empty());
    if (composes()) header_.set_flag(key("normalizer.nfc"), true);
  }

 private:
  static std::string key(std::string_view name) { return formatted("tokenizer.ggml.{}", name); }
  std::string path(std::string_view name) const { return formatted("{}/{}", folder_, name); }
  std::string rewritten(std::string_view text, bool starts_text = true) const {
    return join(words_of(pipeline_, {text, starts_text}), "");
  }
  bool composes() const { return rewritten("e\u0301") == rewritten("\u00e9"); }

  void write_model() {
    if (std::filesystem::exists(path("tokenizer.json"))) {
      const MappedFile file(path("tokenizer.json"));
      const tk::TokenizerDocument document = tk::parse_tokenizer_json(file.text(), file.path());
      const Json model = document.rest["model"];
      if (!model["merges"].is_array()) {
        fail(Fault::unsupported,
             "{} is not BPE, the only kind of tokenizer that sprat writes to GGUF", file.path());
      }
      if (model["unk_token"].is_text())
        unknown_ = pipeline_.vocabulary.find(model["unk_token"].text());
      if (rewritten("a b").find(tk::space_mark) != std::string::npos) {
        return write_space_marked(scores_from(document.merges));
      }
      write_byte_level(document.merges, model["ignore_merges"].boolean_or(false));
    } else if (std::filesystem::exists(path("tokenizer.model"))) {
      unknown_ = pipeline_.vocabulary.find("<unk>");
      write_space_marked(tk::read_sentencepiece_scores(path("tokenizer.model")));
    } else {
      write_byte_level(tk::read_merges_txt(path("merges.txt")), false);
    }
  }

  // A token scores by the earliest merge that makes it.
  std::vector<float> scores_from(const tk::MergeList& merges) const {
    std::vector<float> scores(size_, -1e9F);
    for (size_t rank = merges.size(); rank-- > 0;) {
      const std::string name = formatted("{}{}", merges.left(rank), merges.right(rank));
      if (const auto id = pipeline_.vocabulary.find(name)) scores[*id] = -static_cast<float>(rank);
    }
    return scores;
  }

  void write_space_marked(std::vector<float> scores) {
    has_byte_tokens_ = true;
    scores.resize(size_);
    header_.set_text(key("model"), "llama");
    header_.set_text(key("pre"), "default");
    header_.set_numbers(key("scores"), scores);
    header_.set_flag(key("add_space_prefix"), rewritten("a") != "a");
    if (rewritten("a") != rewritten("a", false))
      header_.set_text(key("metaspace.prepend_scheme"), "first");
    if (rewritten("a  b") == rewritten("a b"))
      header_.set_flag(key("remove_extra_whitespaces"), true);
  }

  void write_byte_level(const tk::MergeList& merges, bool ignores_merges) {
    const bool prefixed = rewritten("a") != "a";
    const std::vector<std::string> words = words_of(pipeline_, {telling_text, true});
    std::string_view best = "default";
    for (const std::string_view name : exported_families) {
      const tk::Family& family = *tk::find_family(name);
      tk::Pipeline trial;
      if (composes()) trial.normalizers = {tk::normalizers::unicode(tk::NormalForm::nfc)};
      tk::use_byte_level(trial, family, prefixed);
      if (words_of(trial, {telling_text, true}) != words) continue;
      best = name;
      if (family.ignores_merges == ignores_merges) break;
    }
    header_.set_text(key("model"), "gpt2");
    header_.set_text(key("pre"), best);
    header_.set_texts(key("merges"), merges.lines());
    header_.set_flag(key("add_space_prefix"), prefixed);
  }

  std::optional<Token> configured(std::string_view role) const {
    for (const char* file : {"tokenizer_config.json", "special_tokens_map.json"}) {
      const Json entry = Json::read_if_present(path(file))[role];
      const Json name = entry.is_object() ? entry["content"] : entry;
      if (name.is_text()) return pipeline_.vocabulary.find(name.text());
    }
    return std::nullopt;
  }

  void write_roles(std::span<const Token> end_tokens) {
    const auto write = [&](std::string_view role, std::optional<Token> id) {
      if (id) header_.set_count(key(role) + "_token_id", *id);
    };
    write("bos", pipeline_.before_text.empty() ? pipeline_.bos : pipeline_.before_text.front());
    write("unknown", unknown_ ? unknown_ : configured("unk_token"));
    write("padding", configured("pad_token"));
    write("seperator", configured("sep_token"));  // GGUF's own misspelling
    write("mask", configured("mask_token"));

    std::vector<Token> ends;
    if (pipeline_.eos) ends.push_back(*pipeline_.eos);
    for (const Token token : end_tokens) {
      if (token != pipeline_.eos && token < size_) ends.push_back(token);
    }
    const std::string_view roles[] = {"eos", "eot", "eom"};
    for (size_t i = 0; i < std::min(ends.size(), std::size(roles)); ++i) write(roles[i], ends[i]);
  }

  void write_vocabulary() {
    using enum tk::TokenType;
    std::vector<std::string> names(size_);
    std::vector<int32_t> types(size_);
    const auto set = [&](Token id, std::string_view name, tk::TokenType type) {
      names[id] = name;
      types[id] = static_cast<int32_t>(type);
    };
    for (Token id = 0; id < size_; ++id) {
      const std::string_view name = pipeline_.vocabulary.name(id);
      set(id, name, has_byte_tokens_ && tk::byte_of_token(name) ? byte : normal);
      if (name.empty()) set(id, formatted("[PAD{}]", id), unused);
    }
    for (const tk::AddedToken& added : pipeline_.added_tokens) {
      set(added.id, pipeline_.vocabulary.name(added.id), added.special ? control : user_defined);
    }
    if (unknown_ && has_byte_tokens_) types[*unknown_] = static_cast<int32_t>(unknown);
    header_.set_texts(key("tokens"), names);
    header_.set_integers(key("token_type"), types);
  }

  std::string folder_;
  tk::Pipeline pipeline_;
  int64_t size_;
  GgufHeader& header_;
  std::optional<Token> unknown_;
  bool has_byte_tokens_ = false;
};

}  // namespace

void export_tokenizer(const std::string& folder, int64_t size, std::span<const Token> end_tokens,
                      GgufHeader& header) {
  TokenizerExport(folder, size, header).write(end_tokens);
}

void export_chat_templates(const std::string& folder, GgufHeader& header) {
  std::vector<std::string> names;
  for (const auto& [name, stored] : folder_templates(folder)) {
    header.set_text("tokenizer.chat_template" + (name == "default" ? "" : "." + name),
                    utf8_text(stored.text, stored.where));
    if (name != "default") names.push_back(name);
  }
  if (!names.empty()) header.set_texts("tokenizer.chat_templates", names);
}

bool splits_alike(const Tokenizer& original, const Tokenizer& copy) {
  std::string text(telling_text);
  for (Token token = 0; token < original.size(); ++token) {
    if (original.is_special(token))
      text += formatted("{0} a {0}\nb{0}", repair_utf8(original.name(token)));
  }
  return original.encode(text) == copy.encode(text) && original.encode(" a") == copy.encode(" a");
}

}  // namespace sprat
