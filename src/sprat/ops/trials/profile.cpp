#include "sprat/ops/trials/profile.h"

#include <algorithm>
#include <deque>

#include "sprat/base/stopwatch.h"

namespace sprat {

struct Profile::Totals {
  std::mutex mutex;
  std::deque<Entry> entries;

  Entry& entry_for(const Choice& choice) {
    const std::lock_guard lock(mutex);
    const auto known = std::ranges::find(entries, choice, &Entry::choice);
    return known != entries.end() ? *known : entries.emplace_back(Entry{choice});
  }
};

Profile::Profile() : totals_(std::make_shared<Totals>()) {
  registry().watch(
      [totals = totals_](const Choice& choice, const Operator&, Inputs, Kernel kernel) {
        return [totals, entry = &totals->entry_for(choice), timed = std::move(kernel)](
                   Inputs in, Outputs out) {
          thread_local double counted = 0;
          const double counted_before = counted;
          const Stopwatch stopwatch;
          timed(in, out);
          in.front().device().synchronize();
          const double own = stopwatch.seconds() - (counted - counted_before);
          counted += own;
          const std::lock_guard lock(totals->mutex);
          ++entry->calls;
          entry->seconds += own;
        };
      });
}

Profile::~Profile() { registry().watch({}); }

std::vector<Profile::Entry> Profile::take() {
  const std::lock_guard lock(totals_->mutex);
  std::vector<Entry> taken;
  for (Entry& entry : totals_->entries) {
    if (entry.calls > 0) taken.push_back(entry);
    entry = {entry.choice};
  }
  std::ranges::sort(taken, std::greater(), &Entry::seconds);
  return taken;
}

}  // namespace sprat
