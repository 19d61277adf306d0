#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sprat/base/token.h"

namespace sprat::tokenization {

/// Many short strings in one allocation.
class StringList {
 public:
  void push_back(std::string_view text) { ends_.push_back(bytes_.append(text).size()); }
  size_t size() const { return ends_.size() - 1; }
  std::string_view operator[](size_t index) const {
    return {bytes_.data() + ends_[index], ends_[index + 1] - ends_[index]};
  }

 private:
  std::string bytes_;
  std::vector<size_t> ends_{0};
};

/// The names of tokens, both ways.
class Vocabulary {
 public:
  /// Ids lie below this, so that one large id in a file cannot claim gigabytes.
  static constexpr int64_t max_size = 1 << 22;

  enum class Use : uint8_t {
    ordinary,  ///< the model may produce it from text
    reserved,  ///< only its name in the text, or a rule, produces it
  };

  /// A name or an id that is given again takes its new meaning.
  void add(std::string_view name, int64_t id, Use use = Use::ordinary);

  std::optional<Token> find(std::string_view name) const;
  std::optional<Token> find_ordinary(std::string_view name) const;
  /// Empty if no token has that id.
  std::string_view name(Token id) const;

  /// The highest id, plus one.
  int64_t size() const { return std::ssize(entry_of_id_); }
  /// The number of distinct names.
  int64_t count() const { return count_; }
  /// In bytes.
  size_t longest_name() const { return longest_name_; }

 private:
  static constexpr int32_t no_entry = -1;
  struct Entry {
    Token id;
    Use use;
  };
  struct Slot {
    uint32_t hash = 0;
    int32_t entry = no_entry;
  };

  size_t slot_of(std::string_view name, uint32_t hash) const;
  const Entry* entry_of(std::string_view name) const;
  void grow();

  StringList names_;  // one for each entry
  std::vector<Entry> entries_;
  std::vector<int32_t> entry_of_id_;
  std::vector<Slot> slots_ = std::vector<Slot>(256);  // open addressing, at most half full
  int64_t count_ = 0;
  size_t longest_name_ = 0;
};

}  // namespace sprat::tokenization
