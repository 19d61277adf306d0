// The ledger of keys and values, with or without a window.
#include <algorithm>
#include <map>

#include "sprat/generate/ledger.h"

namespace sprat {
namespace {

class PageLedger final : public Ledger {
 public:
  PageLedger(int64_t pages, int64_t window) : Ledger(pages), window_(window) {}

  bool holds_any(SequenceId id) const override { return tables_.contains(id); }

  void fork(SequenceId from, SequenceId to) override {
    if (!holds_any(from)) return;
    for (const int32_t page : tables_[to] = tables_[from]) {
      if (page != released) pool_.share(page);
    }
  }

  bool can_resume(SequenceId id, int64_t length) const override {
    if (window_ == 0) return true;
    const auto needed = table_of(id).first(pages_for(length)).subspan(first_needed(length));
    return std::ranges::count(needed, released) == 0;
  }

  void truncate(SequenceId id, int64_t length) override {
    if (!holds_any(id)) return;
    std::vector<int32_t>& table = tables_[id];
    for (; std::ssize(table) > pages_for(length); table.pop_back()) release(table.back());
    if (table.empty()) tables_.erase(id);
  }

  void trim(SequenceId id, int64_t length, const Bookmarks& bookmarks) override {
    if (window_ == 0 || !holds_any(id)) return;
    std::vector<int32_t>& table = tables_[id];
    for (int64_t i = first_needed(std::min(length, bookmarks.all_from)) - 1; i >= 0; --i) {
      if (table[i] == released) continue;
      // Of the marks past the page's start, the nearest reaches furthest back.
      const auto mark = bookmarks.marks.upper_bound(i * page_positions);
      if (mark == bookmarks.marks.end() || first_needed(*mark) > i) release(table[i]);
    }
  }

  int64_t pages_needed(const Advance& advance) const override {
    const std::span<const int32_t> table = table_of(advance.id);
    const auto written = table.subspan(advance.first / page_positions);
    return std::max<int64_t>(0, pages_wanted(advance) - std::ssize(table)) +
           std::ranges::count_if(written, [&](int32_t page) { return pool_.shared(page); });
  }

  void reserve(const Advance& advance, GroupPlan& plan) override {
    std::vector<int32_t>& table = tables_[advance.id];
    for (int32_t& page : std::span(table).subspan(advance.first / page_positions)) {
      if (!pool_.shared(page)) continue;
      plan.copies.push_back({page, pool_.allocate()});
      release(page);
      page = plan.copies.back().to;
    }
    while (std::ssize(table) < pages_wanted(advance)) table.push_back(pool_.allocate());
  }

  void assign(const Advance& advance, GroupPlan& plan) override {
    const std::span<const int32_t> table = plan.tables.emplace_back(table_of(advance.id));
    for (int64_t at = advance.first; at < advance.end; ++at) {
      plan.writes.push_back(table[at / page_positions] * page_positions + at % page_positions);
    }
  }

 private:
  static constexpr int32_t released = -1;

  static int64_t pages_for(int64_t length) { return ceil_div(length, page_positions); }

  // The first page that the token after `length` others sees.
  int64_t first_needed(int64_t length) const {
    return std::max<int64_t>(0, length + 1 - window_) / page_positions;
  }

  // Without a window, all of a prompt's pages are taken at once, so that none is begun in vain.
  int64_t pages_wanted(const Advance& advance) const {
    return pages_for(window_ == 0 ? advance.total : advance.end);
  }

  std::span<const int32_t> table_of(SequenceId id) const {
    return holds_any(id) ? std::span(tables_.at(id)) : std::span<const int32_t>();
  }

  void release(int32_t& page) {
    if (page != released) pool_.release(page);
    page = released;
  }

  int64_t window_;
  std::map<SequenceId, std::vector<int32_t>> tables_;
};

}  // namespace

std::unique_ptr<Ledger> make_page_ledger(int64_t pages, int64_t window) {
  return std::make_unique<PageLedger>(pages, window);
}

}  // namespace sprat
