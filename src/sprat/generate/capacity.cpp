#include "sprat/generate/capacity.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/generate/scheduler.h"

namespace sprat {
namespace {

// A step with drafts leaves a snapshot for each of them.
constexpr int64_t draft_snapshots = 8;
constexpr int64_t most_pages = INT32_MAX / page_positions;
constexpr int64_t usual_gpu_context = 32768;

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

// The part of a cache that lies on one device.
class CachePart {
 public:
  CachePart(const DecoderSpec& spec, const EngineOptions& options, const Placement& placement,
            bool on_cpu)
      : batch_(options.batch_for(placement)) {
    // A GPU must keep room for the draft head's cache too. The CPU takes it as it is written.
    const std::vector<LayerSpec> layers = on_cpu ? spec.layers : spec.all_layers();
    std::vector<CacheSpec> specs;
    for (size_t i = 0; i < layers.size(); ++i) {
      if (placement.of_layer(spec, i).is_host() != on_cpu) continue;
      specs.push_back(layers[i].cache(options.cache_type_for(spec)));
    }
    groups_ = cache_groups(specs);
  }

  // In floating point, since a hostile context times a page could overflow.
  template <class Pages>
  double bytes(Pages pages) const {
    double sum = 0;
    for (const CacheGroup& group : groups_) {
      sum += static_cast<double>(group.page_bytes) * static_cast<double>(pages(group.retention));
    }
    return sum;
  }

  double least_bytes(int64_t context) const {
    return bytes([&](const Retention& kept) { return least_pages(kept, context, batch_); });
  }

  // Up to `context`. One that took the last byte would leave a recurrent model no snapshot.
  int64_t longest_context(int64_t context, double room) const {
    room -= bytes([](const Retention& kept) { return kept.recurrent ? 2 : 0; });
    while (context > page_positions && least_bytes(context) > room) {
      context = (context - context / 64 - 1) / page_positions * page_positions;
    }
    return context;
  }

 private:
  int64_t batch_;
  std::vector<CacheGroup> groups_;
};

// The most floats that one token has at once within a mixer or a feed-forward part.
struct InnerWidth {
  int64_t width;

  int64_t operator()(const nn::AttentionSpec& spec) const {
    return (4 * spec.heads + 3 * spec.kv_heads) * spec.head_size;
  }
  int64_t operator()(const nn::LatentAttentionSpec& spec) const {
    return 4 * spec.heads * (spec.latent_size + spec.rotary_size);
  }
  int64_t operator()(const nn::GatedDeltaSpec& spec) const {
    return 2 * spec.heads.input_width() + 4 * spec.heads.value_width();
  }
  int64_t operator()(const nn::ShortConvSpec& spec) const { return 6 * spec.channels; }
  int64_t operator()(const nn::MlpSpec& spec) const { return 2 * spec.hidden; }
  int64_t operator()(const nn::ExpertsSpec& spec) const {
    return spec.routing.chosen * ((*this)(spec.expert) + 2 * width) +
           (spec.shared ? (*this)(*spec.shared) : 0);
  }
  int64_t operator()(const nn::ExpertsBesideMlpSpec& spec) const {
    return (*this)(spec.mlp) + (*this)(spec.experts);
  }
};

int64_t clamped_bytes(double bytes) { return static_cast<int64_t>(std::min(bytes, 1e18)); }

}  // namespace

void check_engine_options(const DecoderSpec& spec, const EngineOptions& options) {
  if (std::min({options.batch.value_or(1), options.cached_contexts, options.context.value_or(1)}) <
      1) {
    fail(Fault::argument, "the context, the batch and the cached contexts must be at least 1");
  }
  if (options.context > spec.context) {
    fail(Fault::argument, "a context of {} tokens is longer than the model's {}; ask for less",
         *options.context, spec.context);
  }
}

CacheBudget cache_budget(const DecoderSpec& spec, const EngineOptions& options,
                         const Placement& placement) {
  CacheBudget budget = {.cpu = host().free_bytes() / 10 * 8};
  if (const Device& gpu = placement.of_output(); !gpu.is_host()) {
    const int64_t spare = gpu.free_bytes() / 50 * 49;  // the driver keeps the plans there
    budget.gpu = std::max<int64_t>(0, spare - activation_bytes(spec, options, placement));
  }
  return budget;
}

Capacity fit_cache(const DecoderSpec& spec, const EngineOptions& options, CacheBudget budget,
                   const Placement& placement) {
  check_engine_options(spec, options);
  const std::pair<CachePart, double> parts[] = {
      {{spec, options, placement, true}, static_cast<double>(budget.cpu)},
      {{spec, options, placement, false}, static_cast<double>(budget.gpu)}};

  int64_t context = options.context.value_or(spec.context);
  if (!options.context) {
    const auto& [gpu_part, gpu_room] = parts[1];
    context = std::max(std::min(context, usual_gpu_context),
                       gpu_part.longest_context(context, gpu_room / 4));
    for (const auto& [part, room] : parts) context = part.longest_context(context, room);
  }

  const int64_t batch = options.batch_for(placement);
  const auto extra_pages = [&](const Retention& retention) {
    const int64_t ample = ample_pages(retention, context, batch);
    return std::min(most_pages, ample * std::min(options.cached_contexts, most_pages)) -
           least_pages(retention, context, batch);
  };
  double share = 1;
  for (const auto& [part, room] : parts) {
    const double least = part.least_bytes(context);
    if (least > room) {
      fail(Fault::resource, "a context of {} tokens needs {}, and {} can be spared; ask for less",
           context, human_bytes(clamped_bytes(least)), human_bytes(clamped_bytes(room)));
    }
    share = std::min(share, (room - least + 1) / (part.bytes(extra_pages) + 1));
  }
  std::vector<CacheGroup> groups = cache_groups(spec.caches(options.cache_type_for(spec)));
  for (CacheGroup& group : groups) {
    group.pages = least_pages(group.retention, context, batch) +
                  static_cast<int64_t>(share * static_cast<double>(extra_pages(group.retention)));
  }
  return {context, std::move(groups)};
}

int64_t gpu_cache_bytes(const DecoderSpec& spec, const EngineOptions& options,
                        const Placement& placement, int64_t context) {
  return clamped_bytes(CachePart(spec, options, placement, false).least_bytes(context));
}

int64_t activation_bytes(const DecoderSpec& spec, const EngineOptions& options,
                         const Placement& placement) {
  constexpr double bytes_for_a_float = 6;  // the pool rounds sizes up to a power of two
  int64_t inner = 0;
  for (const LayerSpec& layer : spec.layers) {
    const InnerWidth width = {spec.width};
    inner =
        std::max({inner, std::visit(width, layer.mixer), std::visit(width, layer.feed_forward)});
  }
  const int64_t layer_inputs =
      spec.layer_inputs ? spec.layer_inputs->size * std::ssize(spec.layers) : 0;
  const int64_t longest =
      options.context.value_or(spec.context) * std::min(options.cached_contexts, most_pages);
  const int64_t tokens = std::min(options.batch_for(placement), longest);
  const int64_t logits = 2 * std::min(tokens, logit_rows_per_step) * spec.vocabulary;
  const auto floats =
      static_cast<double>(tokens) * static_cast<double>(8 * spec.width + inner + 3 * layer_inputs);
  return clamped_bytes(bytes_for_a_float * (floats + static_cast<double>(logits)));
}

}  // namespace sprat
