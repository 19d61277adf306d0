#include "sprat/train/summary.h"

#include <cmath>

#include "sprat/base/json.h"
#include "sprat/base/machine.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"

namespace sprat::train {

std::string summary_json(const History& history, const std::map<std::string, double>& facts,
                         const Identity& identity) {
  std::vector<std::string> members;
  const auto add_text = [&](std::string_view name, const std::string& json) {
    members.push_back(formatted("  {}: {}", json_quote(name), json));
  };
  const auto add_number = [&](std::string_view name, double value) {
    add_text(name, std::isfinite(value) ? formatted("{}", value) : "null");
  };
  add_number("valid_loss_before", history.valid_loss_at(0).value_or(NAN));
  add_number("valid_loss_after", history.valid_loss_at(history.steps()).value_or(NAN));
  add_number("train_loss", history.recent_loss());
  add_number("tokens_per_second", history.tokens_per_second());
  add_number("steps", static_cast<double>(history.steps()));
  add_number("tokens", static_cast<double>(history.tokens));
  add_number("seconds", history.seconds);
  add_number("threads", thread_count());
  add_number("peak_memory_bytes", static_cast<double>(peak_memory_bytes()));
  for (const auto& [name, value] : facts) add_number(name, value);

  std::vector<std::string> settings;
  for (const auto& [name, value] : identity) {
    if (name.starts_with("--")) settings.push_back(json_quote(name) + ": " + json_quote(value));
  }
  add_text("settings", "{" + join(settings) + "}");
  std::vector<std::string> valid;
  valid.reserve(history.valid_losses.size());
  for (const auto& [step, loss] : history.valid_losses) {
    valid.push_back(formatted("[{}, {}]", step, loss));
  }
  add_text("valid_losses", "[" + join(valid) + "]");
  add_text("train_losses", "[" + join(history.losses) + "]");
  return "{\n" + join(members, ",\n") + "\n}\n";
}

}  // namespace sprat::train
