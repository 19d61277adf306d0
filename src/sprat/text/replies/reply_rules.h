#pragma once

#include <optional>
#include <string>

namespace sprat {

/// What a request allows or demands of a reply.
struct ReplyRules {
  enum class Calls { never, allowed, required };

  Calls calls = Calls::never;
  /// A JSON array in OpenAI's chat form. A grammar keeps the order of its keys.
  std::string tools;
  /// The one that must be called.
  std::optional<std::string> function;
  /// If false, a grammar allows one call. Where there is no grammar, the text of any further call
  /// becomes content, as the model wrote it.
  bool parallel = true;
  /// A JSON Schema that the content must match.
  std::optional<std::string> schema;

  bool must_call() const { return calls == Calls::required || (calls != Calls::never && function); }
  /// Whether a grammar shapes the reply.
  bool is_forced() const { return must_call() || schema; }
};

}  // namespace sprat
