#include "sprat/text/chat_template.h"

#include <unistd.h>

#include <mutex>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/utf8.h"
#include "sprat/io/gguf.h"
#include "sprat/text/chat_variables.h"
#include "sprat/text/jinja/json.h"
#include "sprat/text/jinja/template.h"
#include "sprat/text/tokenizer/old_tokens.h"

namespace sprat {
namespace {

using jinja::Value;
using SpecialTokens = std::map<std::string, std::string>;

class LazyTemplate {
 public:
  LazyTemplate(std::string_view source, std::string name)
      : source_(source), name_(std::move(name)) {}

  const jinja::Template& parsed() const {
    const std::lock_guard lock(mutex_);
    if (!parsed_) parsed_.emplace(source_, name_);
    return *parsed_;
  }

 private:
  std::string source_, name_;
  mutable std::mutex mutex_;
  mutable std::optional<jinja::Template> parsed_;
};

// A token is a string, or an object that has the string as its `content`.
void add_tokens(SpecialTokens& tokens, const Json& object) {
  for (const auto& [name, value] : object.members()) {
    const Json text = value.is_object() ? value["content"] : value;
    if (name.ends_with("_token") && text.is_text()) tokens[name] = text.text();
    if (!text.present()) tokens.erase(name);
  }
}

// What transformers' tokenizer classes assume for a token that the files do not mention. GPT-2's
// files mention none, and not even the class.
SpecialTokens implied_tokens(const std::string& folder, const Json& config) {
  const Json named = config["tokenizer_class"];
  const std::string family =
      named.present() ? named.text()
                      : Json::read_if_present(folder + "/config.json")["model_type"].text_or("");
  if (family == "gpt2" || family.starts_with("GPT2Tokenizer")) {
    const std::string end = "<|endoftext|>";
    return {{"bos_token", end}, {"eos_token", end}, {"unk_token", end}};
  }
  if (!family.starts_with("LlamaTokenizer")) return {};
  return {{"bos_token", "<s>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}};
}

SpecialTokens folder_tokens(const std::string& folder, const Json& config) {
  SpecialTokens tokens = implied_tokens(folder, config);
  add_tokens(tokens, config);
  if (const Json extra = config["extra_special_tokens"]; extra.is_object())
    add_tokens(tokens, extra);
  // transformers reads the older file only where the config predates `added_tokens_decoder`.
  if (!config["added_tokens_decoder"].present()) {
    add_tokens(tokens, Json::read_if_present(folder + "/special_tokens_map.json"));
  }
  return tokens;
}

SpecialTokens gguf_tokens(const GgufFile& file) {
  constexpr std::pair<std::string_view, std::string_view> names[] = {
      {"bos", "bos"},       {"eos", "eos"},   {"unknown", "unk"}, {"padding", "pad"},
      {"seperator", "sep"}, {"mask", "mask"}, {"cls", "cls"}};  // GGUF's own misspelling
  SpecialTokens tokens;
  if (file.old_vocabulary() != nullptr) {
    tokens["bos_token"] = tokenization::old_bos_name;
    tokens["eos_token"] = tokenization::old_eos_name;
  }
  const GgufValue* const vocabulary = file.find("tokenizer.ggml.tokens");
  if (vocabulary == nullptr) return tokens;
  const std::vector<std::string_view> texts = vocabulary->texts();
  for (const auto& [key, name] : names) {
    const GgufValue* const id = file.find(formatted("tokenizer.ggml.{}_token_id", key));
    // Some converters write -1, signed or not, for a token that the model lacks.
    if (id == nullptr || id->integer() < 0 || id->integer() == UINT32_MAX) continue;
    if (id->integer() >= std::ssize(texts)) {
      fail(Fault::file, "{} is {}, but there are only {} tokens", id->where(), id->integer(),
           texts.size());
    }
    tokens[formatted("{}_token", name)] = repair_utf8(texts[id->integer()]);
  }
  return tokens;
}

// Work grows with the conversation, so the limits do too.
jinja::Limits limits_for(size_t input_bytes) {
  jinja::Limits limits;
  limits.steps += 64 * input_bytes;
  limits.bytes += 64 * input_bytes;
  return limits;
}

}  // namespace

std::map<std::string, StoredTemplate> folder_templates(const std::string& folder) {
  std::map<std::string, StoredTemplate> templates;
  const auto add_file = [&](const std::string& name, const std::string& path) {
    if (access(path.c_str(), F_OK) != 0) return;
    templates[name] = {std::string(MappedFile(path).text()), path};
  };
  add_file("default", folder + "/chat_template.jinja");
  const std::string others = folder + "/additional_chat_templates/";
  for (const std::string& file : entries_of(others)) {
    if (file.ends_with(".jinja")) add_file(file.substr(0, file.rfind('.')), others + file);
  }
  // Either file takes the place of all that the config holds.
  if (templates.contains("default") || templates.contains("tool_use")) return templates;

  std::map<std::string, StoredTemplate> configured;
  const auto add_text = [&](const std::string& name, const Json& text) {
    if (text.present()) configured[name] = {text.text(), text.where()};
  };
  const Json entry = Json::read_if_present(folder + "/tokenizer_config.json")["chat_template"];
  if (entry.is_array()) {
    for (const Json& item : entry.items()) add_text(item["name"].text(), item["template"]);
  } else if (entry.is_object()) {
    for (const auto& [name, text] : entry.members()) add_text(name, text);
  } else if (entry.present() && !entry.text().empty()) {
    add_text("default", entry);
  }
  templates.merge(configured);
  return templates;
}

struct ChatTemplate::Parts {
  std::optional<LazyTemplate> usual, with_tools;
  SpecialTokens tokens;
  /// For messages.
  std::string model;

  std::string render(Value given, std::string_view source) const {
    jinja::Dict variables;
    for (const auto& [name, text] : tokens) variables.set(name, Value::text(text));
    add_chat_variables(variables, given, source);
    const bool has_tools = !variables.find("tools")->is(jinja::Kind::none);
    const auto& chosen = has_tools && with_tools ? with_tools : usual;
    if (!chosen) {
      fail(Fault::unsupported, "{} has a chat template only for conversations with tools", model);
    }
    const jinja::Template& parsed = chosen->parsed();

    // The messages are first tried as they are, so what transformers can render is never changed.
    std::vector<Value> spellings;
    for (size_t attempt = 0;; ++attempt) {
      try {
        return parsed.render(variables);
      } catch (const Error& error) {
        if (error.fault() != Fault::argument) throw;
        const Value* const messages = variables.find("messages");
        if (attempt == 0 && messages != nullptr) spellings = respelled_messages(*messages);
        if (attempt == spellings.size()) throw;
        variables.set("messages", spellings[attempt]);
      }
    }
  }
};

std::optional<ChatTemplate> ChatTemplate::from_parts(
    std::shared_ptr<Parts> parts, const std::optional<std::string>& replacement_path) {
  if (replacement_path) {
    parts->with_tools.reset();
    parts->usual.emplace(read_file(*replacement_path), *replacement_path);
    parts->usual->parsed();  // the user named this file, so its faults should not wait
  }
  if (!parts->usual && !parts->with_tools) return std::nullopt;
  return ChatTemplate(std::move(parts));
}

std::optional<ChatTemplate> ChatTemplate::from_folder(
    const std::string& folder, const std::optional<std::string>& replacement_path) {
  auto parts = std::make_shared<Parts>();
  parts->model = folder;
  parts->tokens = folder_tokens(folder, Json::read_if_present(folder + "/tokenizer_config.json"));
  for (const auto& [name, stored] : folder_templates(folder)) {
    if (name == "default") parts->usual.emplace(stored.text, stored.where);
    if (name == "tool_use") parts->with_tools.emplace(stored.text, stored.where);
  }
  return from_parts(std::move(parts), replacement_path);
}

std::optional<ChatTemplate> ChatTemplate::from_gguf(
    const GgufFile& file, const std::optional<std::string>& replacement_path) {
  auto parts = std::make_shared<Parts>();
  parts->model = file.path();
  parts->tokens = gguf_tokens(file);
  const auto add = [&](std::optional<LazyTemplate>& slot, std::string_view key) {
    const GgufValue* const entry = file.find(key);
    if (entry != nullptr && !entry->text().empty()) slot.emplace(entry->text(), entry->where());
  };
  add(parts->usual, "tokenizer.chat_template");
  add(parts->with_tools, "tokenizer.chat_template.tool_use");
  return from_parts(std::move(parts), replacement_path);
}

ChatTemplate ChatTemplate::from_file(const std::string& path) {
  return *from_parts(std::make_shared<Parts>(), path);
}

std::string ChatTemplate::render_json(std::string_view variables, std::string_view source) const {
  const jinja::Sandbox sandbox(limits_for(variables.size()));
  return parts_->render(jinja::read_json(variables, source), source);
}

void ChatTemplate::try_greeting() const {
  render_json(
      R"({"messages": [{"role": "user", "content": "Hello"}], "add_generation_prompt": true})",
      "the conversation");
}

}  // namespace sprat
