#include "sprat/text/tokenizer/character_map.h"
#include "sprat/text/tokenizer/characters.h"
#include "sprat/text/tokenizer/readers.h"
#include "sprat/text/tokenizer/unigram.h"
#include "sprat/text/tokenizer/vocabulary_json.h"
#include "sprat/text/tokenizer/wordpiece.h"

namespace sprat::tokenization {
namespace {

// Pre-tokenizers call one another, so their number bounds the stack.
constexpr size_t max_steps = 64;

[[noreturn]] void refuse(const Json& component, std::string_view type) {
  fail(Fault::unsupported, "{} has the type {}, which sprat does not support", component.where(),
       json_quote(type));
}

// The components of one stage in order, with each Sequence replaced by its `members`.
void flatten(const Json& component, std::string_view members, std::vector<Json>& steps) {
  if (!component.present()) return;
  if (component["type"].text() == "Sequence") {
    if (!component[members].is_array()) component[members].reject("an array");
    for (const Json& member : component[members].items()) flatten(member, members, steps);
    return;
  }
  if (steps.size() == max_steps) {
    fail(Fault::file, "{} is past the {} steps that a stage may have", component.where(),
         max_steps);
  }
  steps.push_back(component);
}

std::vector<Json> steps_of(const Json& stage, std::string_view members) {
  std::vector<Json> steps;
  flatten(stage, members, steps);
  return steps;
}

Pattern read_pattern(const Json& pattern) {
  if (pattern["String"].present()) return Pattern::literal(pattern["String"].text());
  return Pattern::regex(pattern["Regex"].text());
}

const std::string& read_character(const Json& value) {
  const std::string& text = value.text();
  if (text.empty() || first_character(text) != text) value.reject("one character");
  return text;
}

Delimiters read_delimiters(const Json& behavior) {
  const std::string name = behavior.text_or("Isolated");
  if (name == "Isolated") return Delimiters::isolated;
  if (name == "Removed") return Delimiters::removed;
  if (name == "Contiguous") return Delimiters::contiguous;
  if (name == "MergedWithPrevious") return Delimiters::merged_with_previous;
  if (name == "MergedWithNext") return Delimiters::merged_with_next;
  behavior.reject("Isolated, Removed, Contiguous, MergedWithPrevious or MergedWithNext");
}

PrependScheme read_prepend_scheme(const Json& metaspace) {
  if (!metaspace["add_prefix_space"].boolean_or(true)) return PrependScheme::never;
  const Json name = metaspace["prepend_scheme"];
  if (const auto scheme = prepend_scheme_named(name.text_or("always"))) return *scheme;
  name.reject("always, first or never");
}

std::string read_base64(const Json& value) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view text = value.text();
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t digit = digits.find(letter);
    if (digit == digits.npos) value.reject("base64");
    bits = bits << 6 | digit;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

BertNormalizing read_bert_normalizer(const Json& step) {
  const bool lowers = step["lowercase"].boolean();
  return {.cleans = step["clean_text"].boolean(),
          .separates_chinese = step["handle_chinese_chars"].boolean(),
          .strips_accents = step["strip_accents"].boolean_or(lowers),
          .lowers = lowers};
}

void add_normalizer(const Json& step, std::vector<Normalizer>& steps) {
  using namespace normalizers;
  const std::string type = step["type"].text();
  if (type == "NFC") return steps.push_back(unicode(NormalForm::nfc));
  if (type == "NFD") return steps.push_back(unicode(NormalForm::nfd));
  if (type == "NFKC") return steps.push_back(unicode(NormalForm::nfkc));
  if (type == "NFKD") return steps.push_back(unicode(NormalForm::nfkd));
  if (type == "Lowercase") return steps.push_back(lowercase());
  if (type == "StripAccents") return steps.push_back(remove(R"(\p{M})"));
  if (type == "ByteLevel") return steps.push_back(byte_level());
  if (type == "BertNormalizer") return add_bert_normalizers(read_bert_normalizer(step), steps);
  if (type == "Prepend") {
    steps.push_back(prepend(step["prepend"].text(), PrependScheme::always));
  } else if (type == "Replace") {
    steps.push_back(replace(read_pattern(step["pattern"]), step["content"].text()));
  } else if (type == "Strip") {
    if (step["strip_left"].boolean()) steps.push_back(remove(R"(\A\s+)"));
    if (step["strip_right"].boolean()) steps.push_back(remove(R"((?<!\s)\s+\z)"));
  } else if (type == "Nmt") {
    steps.push_back(remove(R"([\x01-\x08\x0B\x0E-\x1F\x7F\u008F\u009F])"));
    steps.push_back(replace(
        Pattern::regex(R"([\t\n\f\r\u1680\u200B-\u200F\u2028\u2029\u2581\uFEFF\uFFFD])"), " "));
  } else if (type == "Precompiled") {
    const std::string map = read_base64(step["precompiled_charsmap"]);
    if (!map.empty()) steps.push_back(map_graphemes(map, step.where()));
  } else {
    refuse(step, type);
  }
}

void add_pre_tokenizer(const Json& step, std::vector<PreTokenizer>& steps) {
  using namespace pre_tokenizers;
  const auto split_at = [&](std::string_view regex, Delimiters delimiters, bool invert = false) {
    steps.push_back(split(Pattern::regex(regex), delimiters, invert));
  };
  const std::string type = step["type"].text();
  if (type == "Split") {
    steps.push_back(split(read_pattern(step["pattern"]), read_delimiters(step["behavior"]),
                          step["invert"].boolean_or(false)));
  } else if (type == "ByteLevel") {
    if (step["add_prefix_space"].boolean()) {
      steps.push_back(ensure_prefix(" ", PrependScheme::always));
    }
    if (step["use_regex"].boolean_or(true)) split_at(gpt2_words, Delimiters::isolated);
    steps.push_back(byte_level());
  } else if (type == "Metaspace") {
    const std::string mark = read_character(step["replacement"]);
    steps.push_back(replace(Pattern::literal(" "), mark));
    steps.push_back(ensure_prefix(mark, read_prepend_scheme(step)));
    if (step["split"].boolean_or(true)) {
      steps.push_back(split(Pattern::literal(mark), Delimiters::merged_with_next));
    }
  } else if (type == "Digits") {
    split_at(step["individual_digits"].boolean() ? R"(\p{N})" : R"(\p{N}+)", Delimiters::isolated);
  } else if (type == "Punctuation") {
    split_at(punctuation, read_delimiters(step["behavior"]));
  } else if (type == "Whitespace") {
    split_at(R"([\w\u200C\u200D]+|[^\w\u200C\u200D\s]+)", Delimiters::removed, /*invert=*/true);
  } else if (type == "WhitespaceSplit") {
    split_at(R"(\s+)", Delimiters::removed);
  } else if (type == "BertPreTokenizer") {
    add_bert_splits(steps);
  } else if (type == "CharDelimiterSplit") {
    steps.push_back(
        split(Pattern::literal(read_character(step["delimiter"])), Delimiters::removed));
  } else if (type == "FixedLength") {
    const int64_t length = step["length"].integer_or(5);
    if (length < 1) step["length"].reject("at least 1");
    split_at(formatted("(?m:.){{1,{}}}", length), Delimiters::isolated);
  } else {
    refuse(step, type);
  }
}

Decoder read_decoder(const Json& step) {
  using namespace decoders;
  const std::string type = step["type"].text();
  if (type == "ByteLevel") return byte_level();
  if (type == "ByteFallback") return byte_fallback();
  if (type == "Fuse") return fuse();
  if (type == "Replace") return replace(read_pattern(step["pattern"]), step["content"].text());
  if (type == "Strip") {
    return strip(read_character(step["content"]), step["start"].integer(), step["stop"].integer());
  }
  if (type == "Metaspace") {
    return metaspace(read_character(step["replacement"]),
                     read_prepend_scheme(step) != PrependScheme::never);
  }
  if (type == "WordPiece") {
    return decoders::wordpiece(step["prefix"].text(), step["cleanup"].boolean());
  }
  if (type == "BPEDecoder") {
    if (step["suffix"].text().empty()) step["suffix"].reject("a text that is not empty");
    return word_suffix(step["suffix"].text());
  }
  refuse(step, type);
}

Token read_id(const Json& id, const Vocabulary& vocabulary) {
  if (id.integer() < 0 || id.integer() >= vocabulary.size()) id.reject("a token's id");
  return static_cast<Token>(id.integer());
}

// The template that `name`s how one text, or a pair, is laid out.
PairLayout read_template(const Json& step, std::string_view name, const Vocabulary& vocabulary) {
  PairLayout layout;
  for (const Json& item : step[name].items()) {
    const bool is_text = item["Sequence"].present();
    const Json part = item[is_text ? "Sequence" : "SpecialToken"];
    const int64_t type = part["type_id"].integer_or(0);
    if (type < 0 || type > INT32_MAX) part["type_id"].reject("a token type");
    const auto add = [&](Token token) { layout.push_back({token, static_cast<int32_t>(type)}); };
    if (is_text) {
      add(part["id"].text_or("A") == "B" ? PairPart::second_text : PairPart::first_text);
      continue;
    }
    const Json ids = step["special_tokens"][part["id"].text()]["ids"];
    if (!ids.is_array()) ids.reject("an array");
    for (const Json& id : ids.items()) add(read_id(id, vocabulary));
  }
  return layout;
}

void add_post_processor(const Json& step, Pipeline& pipeline) {
  const auto id_in_pair = [&](const Json& pair) {
    if (pair.items().size() != 2) pair.reject("a token and its id");
    return read_id(pair.items()[1], pipeline.vocabulary);
  };
  std::vector<Token> before;
  const std::string type = step["type"].text();
  if (type == "TemplateProcessing") {
    int texts = 0;
    for (const PairPart& part : read_template(step, "single", pipeline.vocabulary)) {
      if (part.token < 0) {
        ++texts;
      } else {
        (texts ? pipeline.after_text : before).push_back(part.token);
      }
    }
    if (texts != 1) step["single"].reject("a template that holds the text once");
    if (step["pair"].present()) pipeline.pair = read_template(step, "pair", pipeline.vocabulary);
  } else if (type == "RobertaProcessing" || type == "BertProcessing") {
    const Token cls = id_in_pair(step["cls"]);
    const Token sep = id_in_pair(step["sep"]);
    before.push_back(cls);
    pipeline.after_text.push_back(sep);
    pipeline.pair = type == "BertProcessing" ? bert_pair(cls, sep) : roberta_pair(cls, sep);
  } else if (type != "ByteLevel") {  // which changes only offsets
    refuse(step, type);
  }
  pipeline.before_text.insert(pipeline.before_text.begin(), before.begin(), before.end());
}

// Early files do not name their model, and its fields tell.
std::string type_of_model(const Json& model) {
  if (!model.is_object()) model.reject("an object");
  if (model["type"].present()) return model["type"].text();
  if (model["merges"].present()) return "BPE";
  if (model["vocab"].is_array()) return "Unigram";
  return model["max_input_chars_per_word"].present() ? "WordPiece" : "WordLevel";
}

std::unique_ptr<WordModel> read_unigram(const Json& model, const TokenizerDocument& document) {
  if (document.scores.empty()) model["vocab"].reject("an array of names and scores");
  if (std::ssize(document.scores) != document.vocabulary.size())
    model["vocab"].reject("given once");
  UnigramOptions options = {.byte_fallback = model["byte_fallback"].boolean_or(false)};
  if (model["unk_id"].present()) options.unknown = read_id(model["unk_id"], document.vocabulary);
  return unigram(document.vocabulary, document.scores, options);
}

std::unique_ptr<WordModel> read_wordpiece(const Json& model, const Vocabulary& vocabulary) {
  const std::optional<Token> unknown = vocabulary.find(model["unk_token"].text());
  if (!unknown) model["unk_token"].reject("a token of the vocabulary");
  return wordpiece(vocabulary,
                   {.unknown = *unknown,
                    .continuing_prefix = model["continuing_subword_prefix"].text_or("##"),
                    .most_characters = model["max_input_chars_per_word"].integer_or(100)});
}

std::unique_ptr<WordModel> read_model(const TokenizerDocument& document) {
  const Json model = document.rest["model"];
  const std::string type = type_of_model(model);
  if (type == "Unigram") return read_unigram(model, document);
  if (type != "BPE" && type != "WordPiece") refuse(model, type);
  if (!model["vocab"].is_object()) model["vocab"].reject("an object from tokens to ids");
  if (type == "WordPiece") return read_wordpiece(model, document.vocabulary);
  if (!model["merges"].is_array()) model["merges"].reject("an array");
  if (model["dropout"].number_or(0) != 0) model["dropout"].reject("null outside training");
  BpeOptions options{.fuse_unknown = model["fuse_unk"].boolean_or(false),
                     .byte_fallback = model["byte_fallback"].boolean_or(false),
                     .ignore_merges = model["ignore_merges"].boolean_or(false),
                     .continuing_prefix = model["continuing_subword_prefix"].text_or(""),
                     .word_suffix = model["end_of_word_suffix"].text_or("")};
  // Some files name one that they neither hold nor need.
  options.unknown = document.vocabulary.find(model["unk_token"].text_or(""));
  return bpe_from_merges(document.vocabulary, document.merges, std::move(options),
                         document.rest.where());
}

// Like the tokenizers library, this numbers new tokens in order, whatever ids they state.
void add_tokens(const Json& entries, int64_t next_id, Pipeline& pipeline) {
  for (const Json& entry : entries.items()) {
    AddedToken token = read_added_token(entry);
    if (token.content.empty()) continue;
    if (!pipeline.vocabulary.find(token.content)) {
      pipeline.vocabulary.add(token.content, next_id, Vocabulary::Use::reserved);
    }
    token.id = *pipeline.vocabulary.find(token.content);
    next_id = std::max<int64_t>(next_id, token.id + 1);
    if (token.normalized) {
      token.content = normalize(pipeline.normalizers, {token.content}).text;
      token.spelling = token.content;
    }
    pipeline.added_tokens.push_back(std::move(token));
  }
}

}  // namespace

AddedToken read_added_token(const Json& entry) {
  const bool special = entry["special"].boolean_or(false);
  return {.content = entry["content"].text(),
          .spelling = entry["content"].text(),
          .special = special,
          .normalized = entry["normalized"].boolean_or(!special),
          .single_word = entry["single_word"].boolean_or(false),
          .strips_left = entry["lstrip"].boolean_or(false),
          .strips_right = entry["rstrip"].boolean_or(false)};
}

Pipeline read_tokenizer_json(std::string_view text, const std::string& source) {
  TokenizerDocument document = parse_tokenizer_json(text, source);
  const Json& root = document.rest;
  Pipeline pipeline;
  pipeline.model = read_model(document);
  pipeline.vocabulary = std::move(document.vocabulary);
  for (const Json& step : steps_of(root["normalizer"], "normalizers")) {
    add_normalizer(step, pipeline.normalizers);
  }
  // A list of scored tokens may hold a name twice.
  const int64_t known = std::max<int64_t>(pipeline.vocabulary.count(), std::ssize(document.scores));
  add_tokens(root["added_tokens"], known, pipeline);
  for (const Json& step : steps_of(root["pre_tokenizer"], "pretokenizers")) {
    add_pre_tokenizer(step, pipeline.pre_tokenizers);
  }
  for (const Json& step : steps_of(root["post_processor"], "processors")) {
    add_post_processor(step, pipeline);
  }
  for (const Json& step : steps_of(root["decoder"], "decoders")) {
    pipeline.decoders.push_back(read_decoder(step));
  }
  if (!root["decoder"].present()) pipeline.decoders.push_back(decoders::spaced());
  return pipeline;
}

}  // namespace sprat::tokenization
