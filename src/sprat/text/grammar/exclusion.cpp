#include "sprat/text/grammar/exclusion.h"

#include <algorithm>

namespace sprat::grammars {
namespace {

class ExclusionProof {
 public:
  explicit ExclusionProof(Budget& budget) : budget_(budget) {}

  // `depth` counts steps of any kind, and `inner` is whether this is inside the outermost value.
  bool excludes(const Conjunction& a, const Conjunction& b, int depth, bool inner) {
    constexpr int deepest = 8;
    if (depth > deepest) return false;
    if (excludes_directly(a, b, depth, inner)) return true;
    if (const Schema* choice = a.undecided()) {
      return std::ranges::all_of(choice->options, [&](const Schema* option) {
        return excludes(a.with(option), b, depth + 1, inner);
      });
    }
    return b.undecided() && std::ranges::all_of(b.undecided()->options, [&](const Schema* option) {
             return excludes(a, b.with(option), depth + 1, inner);
           });
  }

  std::set<std::string> written;

 private:
  bool excludes_directly(const Conjunction& a, const Conjunction& b, int depth, bool inner) {
    const Conjunction both = a & b;
    if (const auto values = both.values(); values && values->empty()) return true;

    unsigned common = both.types();
    const auto is_empty = [&](Counts Schema::* member) {
      return both.counts(member).most < both.counts(member).least;
    };
    if (is_empty(&Schema::length)) common &= ~types::string;
    if (is_empty(&Schema::item_count)) common &= ~types::array;
    if (are_contrary(both.numbers().bounds)) common &= ~(types::integer | types::fraction);
    return common == 0 || (common == types::object && properties_differ(a, b, depth, inner));
  }

  bool are_contrary(const std::vector<NumberBound>& bounds) {
    budget_.spend(bounds.size() * bounds.size());
    for (const NumberBound& upper : bounds) {
      for (const NumberBound& lower : bounds) {
        if (!upper.is_upper || lower.is_upper) continue;
        if (!upper.admits(lower.value) || !lower.admits(upper.value)) return true;
      }
    }
    return false;
  }

  bool properties_differ(const Conjunction& a, const Conjunction& b, int depth, bool inner) {
    std::set<std::string> present = a.required();
    present.merge(b.required());
    const auto differs = [&](const std::string& name) {
      return excludes(a.property(name), b.property(name), depth + 1, true);
    };
    // Constants first: they are cheap to compare, and are what usually tells objects apart.
    const auto is_tag = [&](const std::string& name) {
      return a.property(name).values() && differs(name);
    };
    if (std::ranges::any_of(present, is_tag)) return true;
    for (const std::string& name : inner ? std::vector<std::string>() : a.property_order()) {
      if (!is_tag(name)) continue;
      written.insert(name);
      return true;
    }
    return std::ranges::any_of(present, differs);
  }

  Budget& budget_;
};

}  // namespace

std::optional<std::set<std::string>> prove_exclusion(const Conjunction& chosen,
                                                     const Conjunction& other, Budget& budget) {
  ExclusionProof proof(budget);
  if (!proof.excludes(chosen, other, 0, false)) return std::nullopt;
  return proof.written;
}

}  // namespace sprat::grammars
