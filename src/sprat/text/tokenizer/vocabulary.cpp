#include "sprat/text/tokenizer/vocabulary.h"

#include <algorithm>
#include <utility>

#include "sprat/base/error.h"
#include "sprat/base/json.h"

namespace sprat::tokenization {
namespace {

uint32_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

size_t Vocabulary::slot_of(std::string_view name, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.entry == no_entry || (slot.hash == hash && names_[slot.entry] == name)) return at;
  }
}

void Vocabulary::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.entry != no_entry) slots_[slot_of(names_[slot.entry], slot.hash)] = slot;
  }
}

void Vocabulary::add(std::string_view name, int64_t id, Use use) {
  if (id < 0 || id >= max_size) {
    fail(Fault::file, "the tokenizer gives {} the id {}, but ids run from 0 to {}",
         json_quote(name.substr(0, 60)), id, max_size - 1);
  }
  if (2 * count_ >= std::ssize(slots_)) grow();
  const auto entry = static_cast<int32_t>(entries_.size());
  const uint32_t hash = hash_of(name);
  Slot& slot = slots_[slot_of(name, hash)];
  if (slot.entry == no_entry) ++count_;
  slot = {hash, entry};
  names_.push_back(name);
  longest_name_ = std::max(longest_name_, name.size());
  entries_.push_back({static_cast<Token>(id), use});
  if (id >= size()) entry_of_id_.resize(id + 1, no_entry);
  entry_of_id_[id] = entry;
}

const Vocabulary::Entry* Vocabulary::entry_of(std::string_view name) const {
  const int32_t entry = slots_[slot_of(name, hash_of(name))].entry;
  return entry == no_entry ? nullptr : &entries_[entry];
}

std::optional<Token> Vocabulary::find(std::string_view name) const {
  const Entry* entry = entry_of(name);
  return entry ? std::optional(entry->id) : std::nullopt;
}

std::optional<Token> Vocabulary::find_ordinary(std::string_view name) const {
  const Entry* entry = entry_of(name);
  return entry && entry->use == Use::ordinary ? std::optional(entry->id) : std::nullopt;
}

std::string_view Vocabulary::name(Token id) const {
  if (id < 0 || id >= size() || entry_of_id_[id] == no_entry) return {};
  return names_[entry_of_id_[id]];
}

}  // namespace sprat::tokenization
