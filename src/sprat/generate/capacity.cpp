#include "sprat/generate/capacity.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/generate/scheduler.h"

namespace sprat {
namespace {

// A step with drafts leaves a snapshot for each of them.
constexpr int64_t draft_snapshots = 8;
constexpr int64_t most_pages = INT32_MAX / page_positions;

// The pages with which one sequence can always go on.
int64_t least_pages(const Retention& retention, int64_t context, int64_t batch) {
  if (retention.recurrent) return 1;
  const int64_t whole = ceil_div(context, page_positions);
  if (retention.window == 0) return whole;
  return std::min(whole, ceil_div(retention.window + batch, page_positions) + 1);
}

// The same, with all its bookmarks.
int64_t ample_pages(const Retention& retention, int64_t context, int64_t batch) {
  constexpr auto marks = static_cast<int64_t>(Scheduler::most_marks);
  if (retention.recurrent) return 1 + marks + draft_snapshots;
  return std::min(ceil_div(context, page_positions),
                  least_pages(retention, context, batch + draft_snapshots) +
                      marks * least_pages(retention, context, 0));
}

// In floating point, since a hostile context times a page could overflow.
template <class Pages>
double bytes_of(const std::vector<CacheGroup>& groups, Pages pages) {
  double bytes = 0;
  for (const CacheGroup& group : groups) {
    bytes += static_cast<double>(group.page_bytes) * static_cast<double>(pages(group));
  }
  return bytes;
}

}  // namespace

void check_engine_options(const DecoderSpec& spec, const EngineOptions& options) {
  if (options.batch < 1 || options.cached_contexts < 1 || options.context.value_or(1) < 1) {
    fail(Fault::argument, "the context, the batch and the cached contexts must be at least 1");
  }
  if (options.context > spec.context) {
    fail(Fault::argument, "a context of {} tokens is longer than the model's {}; ask for less",
         *options.context, spec.context);
  }
}

Capacity fit_cache(const DecoderSpec& spec, const EngineOptions& options, int64_t budget) {
  check_engine_options(spec, options);
  std::vector<CacheGroup> groups = cache_groups(spec.caches(options.cache_type));
  const auto least_bytes = [&](int64_t context) {
    return bytes_of(groups, [&](const CacheGroup& group) {
      return least_pages(group.retention, context, options.batch);
    });
  };
  const auto room = static_cast<double>(budget);

  int64_t context = options.context.value_or(spec.context);
  if (!options.context) {
    // A context that took the last byte would leave a recurrent model no snapshot.
    const auto snapshot_bytes = static_cast<double>(2 * spec.cache_bytes(options.cache_type, 0));
    while (context > page_positions && least_bytes(context) + snapshot_bytes > room) {
      context = (context - context / 64 - 1) / page_positions * page_positions;
    }
  }
  if (least_bytes(context) > room) {
    fail(Fault::resource, "a context of {} tokens needs {}, and {} can be spared; ask for less",
         context, human_bytes(static_cast<uint64_t>(least_bytes(context))), human_bytes(budget));
  }

  const auto extra_pages = [&](const CacheGroup& group) {
    const int64_t ample = ample_pages(group.retention, context, options.batch);
    return std::min(most_pages, ample * std::min(options.cached_contexts, most_pages)) -
           least_pages(group.retention, context, options.batch);
  };
  const double share =
      std::min(1.0, (room - least_bytes(context) + 1) / (bytes_of(groups, extra_pages) + 1));
  for (CacheGroup& group : groups) {
    group.pages = least_pages(group.retention, context, options.batch) +
                  static_cast<int64_t>(share * static_cast<double>(extra_pages(group)));
  }
  return {context, std::move(groups)};
}

}  // namespace sprat
