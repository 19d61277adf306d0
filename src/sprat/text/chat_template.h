#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sprat {

class GgufFile;

struct StoredTemplate {
  /// As it was read, which need not be UTF-8.
  std::string text;
  /// For messages.
  std::string where;
};

/// All of a folder's templates, by names such as "default" and "tool_use".
std::map<std::string, StoredTemplate> folder_templates(const std::string& folder);

/// Turns a conversation into a model's prompt exactly as transformers does. The prompt has all its
/// special tokens, so tokenise it without adding any. Copies are cheap, and threads may share one.
///
/// A template is parsed when it is first rendered, so a broken one hinders nothing else. One that
/// refuses a conversation, or fails on it, throws Fault::argument with its message and line.
class ChatTemplate {
 public:
  /// Nothing if the model has no template. `replacement_path`, if given, is a Jinja file that is
  /// used instead, with the model's special tokens.
  static std::optional<ChatTemplate> from_folder(
      const std::string& folder, const std::optional<std::string>& replacement_path = {});
  static std::optional<ChatTemplate> from_gguf(
      const GgufFile& file, const std::optional<std::string>& replacement_path = {});
  /// A Jinja file alone, with no special tokens.
  static ChatTemplate from_file(const std::string& path);

  /// `variables` is a JSON object with `messages`, `tools` and anything else, and `source` names it
  /// in errors. `add_generation_prompt` is false unless it says otherwise.
  std::string render_json(std::string_view variables, std::string_view source) const;
  /// Throws unless it can render the simplest of conversations.
  void try_greeting() const;

 private:
  struct Parts;
  explicit ChatTemplate(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}
  static std::optional<ChatTemplate> from_parts(std::shared_ptr<Parts> parts,
                                                const std::optional<std::string>& replacement_path);

  std::shared_ptr<const Parts> parts_;
};

}  // namespace sprat
