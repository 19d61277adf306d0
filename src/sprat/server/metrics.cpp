#include "sprat/server/metrics.h"

#include "sprat/base/json.h"
#include "sprat/base/strings.h"

namespace sprat::server {
namespace {

struct ModelMetric {
  std::string_view name;
  int64_t BatcherCounts::* count;
  std::string_view help;
};

constexpr ModelMetric model_metrics[] = {
    {"choices_running", &BatcherCounts::running, "Choices that are being generated"},
    {"choices_waiting", &BatcherCounts::waiting, "Choices that wait for their turn"},
    {"cache_pages", &BatcherCounts::pages, "Pages that the cache may grow to"},
    {"cache_pages_free", &BatcherCounts::free_pages, "Pages that no sequence holds"},
    {"steps_total", &BatcherCounts::steps, "Batches evaluated"},
    {"evaluated_tokens_total", &BatcherCounts::evaluated_tokens,
     "Tokens that went through the model"},
    {"prompt_tokens_total", &BatcherCounts::prompt_tokens, "Prompt tokens of the choices that ran"},
    {"cached_tokens_total", &BatcherCounts::cached_tokens, "Of those, what the prefix cache had"},
    {"generated_tokens_total", &BatcherCounts::generated_tokens, "Tokens generated"},
    {"preemptions_total", &BatcherCounts::preemptions,
     "Times that a running choice lost its pages"},
    {"cancellations_total", &BatcherCounts::cancellations, "Choices whose client left"},
};

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return formatted("# HELP sprat_{0} {1}.\n# TYPE sprat_{0} {2}\n", name, help, type);
}

}  // namespace

void Metrics::count(std::string_view route, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  OfRoute& counts = routes_[route];
  ++counts.statuses[status];
  ++counts.count;
  counts.seconds += seconds;
  for (size_t i = 0; i < std::size(bounds); ++i) counts.within[i] += seconds <= bounds[i] ? 1 : 0;
}

std::string Metrics::text(std::span<const ServedModel> models, int64_t open_requests) const {
  std::string text = heading("requests_open", "gauge", "Requests that are running or waiting");
  text += formatted("sprat_requests_open {}\n", open_requests);
  // Read once, so that a model's metrics are all of the same step.
  std::vector<std::pair<std::string, BatcherCounts>> snapshots;
  for (const ServedModel& model : models) {
    if (!model.text || model.adapter != 0) continue;
    snapshots.emplace_back(json_quote(model.id), model.text->batcher().counts());
  }
  for (const auto& [name, count, help] : model_metrics) {
    text += heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const auto& [model, snapshot] : snapshots) {
      text += formatted("sprat_{}{{model={}}} {}\n", name, model, snapshot.*count);
    }
  }

  const std::lock_guard lock(mutex_);
  std::string requests =
      heading("requests_total", "counter", "Requests ended; 499 if the client left");
  std::string times =
      heading("request_seconds", "histogram", "From a request's body to its reply's end");
  for (const auto& [route, counts] : routes_) {
    const std::string label = formatted("route=\"{}\"", route);
    for (const auto& [status, count] : counts.statuses) {
      requests += formatted("sprat_requests_total{{{},status=\"{}\"}} {}\n", label, status, count);
    }
    for (size_t i = 0; i < std::size(bounds); ++i) {
      times += formatted("sprat_request_seconds_bucket{{{},le=\"{}\"}} {}\n", label, bounds[i],
                         counts.within[i]);
    }
    times += formatted(
        "sprat_request_seconds_bucket{{{0},le=\"+Inf\"}} {1}\nsprat_request_seconds_count{{{0}}} "
        "{1}\n"
        "sprat_request_seconds_sum{{{0}}} {2}\n",
        label, counts.count, counts.seconds);
  }
  return text + requests + times;
}

}  // namespace sprat::server
