#pragma once

#include <list>
#include <string>

#include "sprat/generate/engine.h"

namespace sprat {

/// Finished sequences, kept idle so that later prompts can share their pages. The scheduler empties
/// the oldest first when it needs the room. Tokens are compared, and nothing is hashed.
class PrefixCache {
 public:
  PrefixCache(Engine& engine, int64_t most_sequences) : engine_(engine), most_(most_sequences) {}

  /// A new sequence with as much of the prompt evaluated as any that is kept, or any of `running`.
  /// Those must have the same salt and adapter.
  Sequence resume(std::span<const Token> prompt, std::string_view salt, int32_t adapter,
                  std::vector<const Sequence*> running) const;
  /// There may be `more` sequences than the most.
  void keep(Sequence sequence, const std::string& salt, int64_t more);

  bool enabled() const { return most_ > 0; }

 private:
  struct Entry {
    Sequence sequence;
    std::string salt;
  };

  Engine& engine_;
  int64_t most_;
  /// The oldest first.
  std::list<Entry> entries_;
};

}  // namespace sprat
