#include "sprat/text/tokenizer/families.h"

#include <algorithm>

namespace sprat::tokenization {
namespace {

// The patterns are part of each model's published tokenizer. Most are variations on a few parts.
std::vector<Family> list_families() {
  const std::string gpt2(gpt2_words);
  const std::string digit = R"(\p{N})";
  const std::string digits = R"(\p{N}+)";
  const std::string three_digits = R"(\p{N}{1,3})";
  const std::string contraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
  const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string symbols = R"( ?[^\s\p{L}\p{N}]+[\r\n]*)";
  const std::string symbols_and_slashes = R"( ?[^\s\p{L}\p{N}]+[\r\n/]*)";
  const std::string spaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
  const auto any_of = [](const std::vector<std::string>& options) { return join(options, "|"); };

  const auto gpt4 = [&](const std::string& number) {
    return any_of({contraction, lead + R"(\p{L}+)", number, symbols, spaces});
  };
  // Words that end where a capital follows a small letter.
  const auto cased_words = [&](const std::string& ending, const std::string& restriction = "") {
    const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M})" + restriction + "]";
    const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M})" + restriction + "]";
    return formatted("{0}{1}*{2}+{3}|{0}{1}+{2}*{3}", lead, upper, lower, ending);
  };
  const std::string gpt4o =
      any_of({cased_words(contraction + "?"), three_digits, symbols_and_slashes, spaces});

  const std::string bloom = R"( ?[^(\s|.,!?…。，、।۔،)]+)";
  const std::string deepseek_asian = R"([\u0800-\u9FA5\uAC00-\uD7FF]+)";
  // The letters that have case, less those of some later and rarer blocks.
  const std::string deepseek_letters =
      R"(\s?[\p{Lu}\p{Ll}\p{Lt}&&[^\u0560-\u0588\u10C7-\u10FF\u1C80-\u1C8F\u2D00-\u2D2F)"
      R"(\uA790-\uA7FF\uAB30-\uAB6F\x{10570}-\x{105BF}\x{16E40}-\x{1DFFF}]]+)";

  return {
      {{"gpt-2", "phi-2", "mpt", "olmo", "jais", "trillion", "granite-docling", "exaone4",
        "gigachat", "mellum", "a.x-4.0", "modern-bert", "roberta-bpe", "jina-es", "jina-de",
        "jina-v1-en", "jina-v2-es", "jina-v2-de", "jina-v2-code"},
       {gpt2}},
      {{"smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b",
        "mellum2"},
       {digit, gpt2}},
      {{"falcon"}, {R"([\p{P}$+<=>^~|`]+)", gpt2, "[0-9]{3}"}},
      {{"default"}, {R"([\p{P}$+<=>^~|]+)", gpt2, digits, "[0-9]{3}"}},
      {.names = {"llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "lfm2", "midm-2.0",
                 "jina-v5-nano"},
       .splits = {gpt4(three_digits)},
       .ignores_merges = true,
       .adds_bos = true},
      {{"dbrx", "smaug-bpe", "chatglm-bpe"}, {gpt4(three_digits)}},
      {.names = {"glm4", "glm5"}, .splits = {gpt4(three_digits)}, .ignores_merges = true},
      {.names = {"minicpm5"}, .splits = {three_digits, gpt4(digits)}, .ignores_merges = true},
      {{"qwen2", "deepseek-r1-qwen", "stablelm2", "hunyuan", "grok-2", "solar-open", "megrez",
        "kormo", "f2llmv2", "bailingmoe", "bailingmoe2", "llada-moe"},
       {gpt4(digit)}},
      {{"qwen35"},
       {any_of({contraction, lead + R"([\p{L}\p{M}]+)", digit, R"( ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*)",
                spaces})}},
      {{"seed-coder"},
       {any_of({contraction, lead + R"(\p{L}+)", digit, R"( ?[^\s\p{L}\p{N}]+)", spaces})}},
      {{"exaone-moe"},
       {any_of({contraction, lead + R"((?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+)", digit,
                R"( ?[^\s\p{L}\p{N}]+[\r\n/]?)", spaces})}},
      {{"gpt-4o", "llama4", "minimax-m2", "kanana2"}, {gpt4o}},
      {{"tiny_aya", "cohere2moe"}, {R"(\d{1,3}(?=(?:\d{3})*\b))", gpt4o}},
      {.names = {"tekken", "pixtral"},
       .splits = {any_of({cased_words(""), digit, symbols_and_slashes, spaces})},
       .ignores_merges = true,
       .adds_bos = true},
      {{"kimi-k2"},
       {any_of({R"(\p{Han}+)", cased_words(contraction + "?", R"(&&[^\p{Han}])"), three_digits,
                symbols, spaces})}},
      {{"deepseek-coder"}, {R"([\r\n])", R"(\s?\p{L}+)", R"(\s?\p{P}+)", deepseek_asian, digit}},
      {{"deepseek-llm"},
       {R"([\r\n])", deepseek_letters, R"(\s?[!-/:-~！-／：-～‘-‟\u3000-。]+)", R"((?<!\s)\s+$)",
        deepseek_asian, digits}},
      {{"deepseek-v3", "hunyuan-dense", "joyai-llm"},
       {three_digits, R"([\u4E00-\u9FA5\u3040-\u30FF]+)",
        any_of({R"([!-/:-@\[-`{-~][A-Za-z]+)", R"([^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+)",
                R"( ?[\p{P}\p{S}]+[\r\n]*)", spaces})}},
      {{"bloom", "poro-chat", "gpt3-finnish"}, {bloom}},
      {{"viking"}, {bloom, digit}},
  };
}

}  // namespace

const Family* find_family(std::string_view name) {
  static const std::vector<Family> families = list_families();
  for (const Family& family : families) {
    if (std::count(family.names.begin(), family.names.end(), name) > 0) return &family;
  }
  return nullptr;
}

void use_byte_level(Pipeline& pipeline, const Family& family, bool add_prefix_space) {
  auto& steps = pipeline.pre_tokenizers;
  if (add_prefix_space) steps.push_back(pre_tokenizers::ensure_prefix(" ", PrependScheme::always));
  for (const std::string& regex : family.splits) {
    steps.push_back(pre_tokenizers::split(Pattern::regex(regex)));
  }
  steps.push_back(pre_tokenizers::byte_level());
  pipeline.decoders = {decoders::byte_level()};
}

}  // namespace sprat::tokenization
