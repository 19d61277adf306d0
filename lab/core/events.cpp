// A run, and the experiments' declarations, as JSON.
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/terminal.h"
#include "lab/core/audience.h"

namespace sprat::lab {
namespace {

using Value = nlohmann::ordered_json;

std::string text_of(const Value& value) {
  return value.dump(-1, ' ', false, Value::error_handler_t::replace);
}

// In nested arrays, with five digits, which is more than any picture shows.
Value json_of(const Tensor& tensor, bool flat = false) {
  if (!tensor.defined()) return nullptr;
  Value items = Value::array();
  if (flat || tensor.shape().rank() <= 1) {
    for (const float value : tensor.detach().to_vector()) {
      items.push_back(std::strtod(formatted("{:.5g}", value).c_str(), nullptr));
    }
    return items;
  }
  const Tensor near = tensor.detach().to("cpu");
  for (int64_t i = 0; i < near.size(0); ++i) items.push_back(json_of(near[i]));
  return items;
}

Value json_of(const Plot& plot) {
  constexpr const char* styles[] = {"line", "dots", "bars"};
  Value all = Value::array();
  for (const Series& series : plot.series) {
    all.push_back({{"name", series.name},
                   {"style", styles[static_cast<int>(series.style)]},
                   {"x", json_of(series.x, true)},
                   {"y", json_of(series.y, true)}});
  }
  return {{"type", "plot"}, {"x_label", plot.x_label}, {"y_label", plot.y_label}, {"series", all}};
}

Value json_of(const Scatter& scatter) {
  return {{"type", "scatter"},
          {"points", json_of(scatter.points)},
          {"classes", json_of(scatter.classes, true)},
          {"labels", scatter.labels},
          {"field", json_of(scatter.field)},
          {"reach", scatter.reach}};
}

Value json_of(const Heatmap& map) {
  return {{"type", "heatmap"},
          {"values", json_of(map.values)},
          {"row_title", map.row_title},
          {"row_labels", map.row_labels},
          {"column_title", map.column_title},
          {"column_labels", map.column_labels}};
}

Value json_of(const Images& images) {
  return {{"type", "images"}, {"pixels", json_of(images.pixels)}, {"captions", images.captions}};
}

Value json_of(const Table& table) {
  return {{"type", "table"}, {"header", table.header}, {"rows", table.rows}};
}

Value json_of(const Text& text) { return {{"type", "text"}, {"text", text.text}}; }

Value json_of(const Network& network) {
  Value layers = Value::array();
  for (const Network::Layer& layer : network.layers) {
    layers.push_back({{"inputs", layer.inputs},
                      {"outputs", layer.outputs},
                      {"activation", layer.activation},
                      {"parameters", layer.parameters}});
  }
  return {{"type", "network"}, {"layers", layers}};
}

Value json_of(const Counters& counters) {
  return {{"launches", counters.launches},   {"replays", counters.replays},
          {"copies_in", counters.copies_in}, {"copies_out", counters.copies_out},
          {"bytes_out", counters.bytes_out}, {"allocations", counters.allocations}};
}

Value json_of(const Parameter& parameter, double value) {
  return parameter.kind == Parameter::Kind::integer ? Value(std::llround(value)) : Value(value);
}

class EventAudience final : public Audience {
 public:
  void start(const Experiment& experiment, const Settings& settings) override {
    experiment_ = &experiment;
    total_steps_ = nullptr;
    Value config = {{"seed", settings.seed}};
    for (const Parameter& parameter : experiment.parameters) {
      config[parameter.name] = json_of(parameter, settings.parameters.at(parameter.name));
    }
    if (config.contains("steps")) total_steps_ = config["steps"];
    const Value execution = {{"requested_backend", settings.requested_device},
                             {"selected_backend", settings.device}};
    emit("run_started", 0, {{"config", config}, {"execution", execution}});
  }

  void measure(int64_t step, std::string_view metric, double value,
               std::string_view series) override {
    Value data = {{"name", metric}, {"value", value}};
    if (!series.empty()) data["series"] = series;
    emit("metric", step, data);
  }

  void show(int64_t step, const Picture& picture, const Counters& counters) override {
    Value panels = Value::array();
    for (const Panel& panel : picture) {
      std::visit(
          [&](const auto& shown) { panels.emplace_back(json_of(shown))["title"] = shown.title; },
          panel);
    }
    emit("snapshot", step,
         {{"kind", experiment_->picture}, {"panels", panels}, {"counters", json_of(counters)}});
  }

  void finish(std::span<const Finding> findings, bool passed, double seconds,
              const Counters& counters) override {
    Value evidence = Value::array();
    for (const Finding& finding : findings) {
      evidence.push_back(
          {{"name", finding.name},
           {"value", finding.value},
           {"demand", finding.condition ? Value(finding.condition->demand()) : Value()},
           {"passed", finding.passes()}});
    }
    emit("run_completed", {},
         {{"passed", passed},
          {"evidence", evidence},
          {"seconds", seconds},
          {"counters", json_of(counters)}});
  }

  void skip(const Experiment& experiment, std::string_view reason) override {
    experiment_ = &experiment;
    emit("run_skipped", {}, {{"reason", reason}});
  }

  void fail(const Experiment& experiment, std::string_view message) override {
    experiment_ = &experiment;
    emit("run_failed", {}, {{"message", message}, {"cancelled", false}});
  }

 private:
  void emit(std::string_view type, std::optional<int64_t> step, const Value& data) const {
    Value event = {{"v", 1}, {"type", type}, {"experiment", experiment_->name}};
    if (step && !total_steps_.is_null()) {
      event["step"] = *step;
      event["total_steps"] = total_steps_;
    }
    event["data"] = data;
    cli::print(text_of(event) + "\n");
  }

  const Experiment* experiment_ = nullptr;
  Value total_steps_;
};

Value json_of(const Experiment& experiment) {
  constexpr const char* devices[] = {"cpu", "any", "resident", "gpu"};
  Value parameters = Value::array();
  for (const Parameter& each : experiment.parameters) {
    const bool is_integer = each.kind == Parameter::Kind::integer;
    parameters.push_back({{"name", each.name},
                          {"label", each.meaning},
                          {"kind", is_integer ? "integer" : "number"},
                          {"default", json_of(each, each.initial)},
                          {"min", json_of(each, each.least)},
                          {"max", json_of(each, each.most)},
                          {"step", is_integer ? Value(1) : Value()}});
  }
  Value evidence = Value::array();
  const bool needs_data = !experiment.data.empty() && experiment.evidence_without_data.empty();
  const bool makes_data = !experiment.evidence_without_data.empty();
  for (const auto& condition :
       makes_data ? experiment.evidence_without_data : experiment.evidence) {
    evidence.push_back({{"name", condition.name}, {"demand", condition.demand()}});
  }
  return {{"id", experiment.name},
          {"name", experiment.name},
          {"topic", experiment.topic},
          {"question", experiment.question},
          {"about", experiment.about},
          {"visualization", experiment.picture},
          {"metrics", experiment.metrics},
          {"parameters", parameters},
          {"evidence", evidence},
          {"devices", devices[static_cast<int>(experiment.devices)]},
          {"data", needs_data ? Value(experiment.data) : Value()},
          {"quick", experiment.is_quick}};
}

}  // namespace

std::unique_ptr<Audience> event_audience() { return std::make_unique<EventAudience>(); }

std::string experiments_json() {
  Value all = Value::array();
  for (const Experiment& experiment : experiments()) all.push_back(json_of(experiment));
  return text_of(all);
}

}  // namespace sprat::lab
