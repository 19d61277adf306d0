#include "sprat/text/tokenizer/old_tokens.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/text/tokenizer/vocabulary_json.h"

namespace sprat::tokenization {
namespace {

MergeList listed_merges(const GgufFile& file) {
  if (const std::vector<std::string>& sides = file.old_vocabulary()->merges; !sides.empty()) {
    MergeList merges;
    for (size_t i = 0; i < sides.size(); i += 2) merges.add(sides[i], sides[i + 1]);
    return merges;
  }
  const std::string path = parent_of(file.path()) + "/tokenizer.json";
  if (!size_of_file(path)) {
    fail(Fault::file, "{} holds no merges; put the model's tokenizer.json beside it", file.path());
  }
  MergeList merges = parse_tokenizer_json(MappedFile(path).text(), path).merges;
  if (merges.size() == 0) fail(Fault::file, "{} has no merges; use the model's own", path);
  return merges;
}

}  // namespace

OldRoles old_roles(const GgufFile& file) {
  using enum old::Vocabulary::Method;
  const old::Vocabulary& vocabulary = *file.old_vocabulary();
  const std::vector<std::string>& tokens = vocabulary.tokens;
  const auto size = static_cast<Token>(tokens.size());
  const auto last_id_of = [&](std::string_view text) -> std::optional<Token> {
    const auto found = std::find(tokens.rbegin(), tokens.rend(), text);
    if (found == tokens.rend()) return std::nullopt;
    return static_cast<Token>(tokens.rend() - found - 1);
  };

  OldRoles roles;
  if (vocabulary.method == scored_merges) {
    roles = {.bos = 1, .eos = 2};
  } else if (vocabulary.method == ranked_merges) {
    constexpr Token first_added = 65024;  // what fine-tuning appended
    roles.bos = roles.eos = 11;
    for (Token id = 0; id < size; ++id) {
      if (id <= roles.eos || id >= first_added) roles.markers.push_back(id);
    }
  } else {
    roles.bos = roles.eos = last_id_of("<|endoftext|>").value_or(0);
  }
  if (roles.eos >= size) {
    fail(Fault::file, "{} is damaged: it has only {} tokens; download it again", file.path(), size);
  }
  for (const std::string_view marker : vocabulary.markers) {
    if (const auto id = last_id_of(marker)) roles.markers.push_back(*id);
  }
  if (!vocabulary.turn_end.empty()) roles.turn_end = last_id_of(vocabulary.turn_end);
  return roles;
}

std::vector<double> old_scores(const old::Vocabulary& vocabulary) {
  std::vector<double> scores(vocabulary.scores.begin(), vocabulary.scores.end());
  while (scores.size() < vocabulary.tokens.size()) {
    scores.push_back(-static_cast<double>(scores.size()));
  }
  return scores;
}

MergeList old_merges(const GgufFile& file, const Vocabulary& names) {
  const MergeList listed = listed_merges(file);
  MergeList merges;
  for (size_t i = 0; i < listed.size(); ++i) {
    const std::string_view left = listed.left(i);
    const std::string_view right = listed.right(i);
    if (names.find(left) && names.find(right) && names.find(std::string(left).append(right))) {
      merges.add(left, right);
    }
  }
  return merges;
}

}  // namespace sprat::tokenization
