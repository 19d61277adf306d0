#include "lab/web/runs.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "sprat/base/shared_library.h"
#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

constexpr size_t most_finished_runs = 32;
constexpr std::string_view error_prefix = "sprat: ";

// At random, so that a page which outlives its server cannot follow another's run.
std::string new_run_id() {
  std::random_device source;
  return formatted("{:08x}{:08x}", source(), source());
}

std::string cause_of(int status) {
  return status < 0 ? formatted("the run was ended by a signal: {}", strsignal(-status))
                    : formatted("the run ended early, with status {}", status);
}

}  // namespace

std::shared_ptr<History> Runs::active() const {
  return histories_.empty() || histories_.back()->has_ended() ? nullptr : histories_.back();
}

std::shared_ptr<History> Runs::find(std::string_view id) const {
  const auto found = std::ranges::find(histories_, id, &History::id);
  return found == histories_.end() ? nullptr : *found;
}

const History& Runs::start(const std::string& experiment, const std::vector<std::string>& flags) {
  if (relaying_.joinable()) relaying_.join();
  std::vector<std::string> words = {beside_libsprat("sprat-lab"), "lab", "run", experiment,
                                    "--format=ndjson"};
  words.insert(words.end(), flags.begin(), flags.end());
  child_ = std::make_unique<Child>(std::move(words));
  is_cancelled_ = false;

  const auto history = std::make_shared<History>(new_run_id(), experiment);
  history->add("run_status", {{"status", "running"}});
  relaying_ = std::thread([this, history] { relay(*history); });
  histories_.push_back(history);
  if (histories_.size() > most_finished_runs) histories_.pop_front();
  return *history;
}

void Runs::cancel() {
  if (!relaying_.joinable()) return;
  is_cancelled_ = true;
  child_->kill();
  relaying_.join();
}

// The last event waits until the child has gone, so whoever sees it may start another run.
void Runs::relay(History& history) {
  server::Body completion;
  std::string error;
  try {
    while (const auto line = child_->read_line()) {
      server::Body event = server::Body::parse(*line, nullptr, false);
      if (line->starts_with(error_prefix)) {
        error = line->substr(error_prefix.size());
      } else if (!event.is_object() || !event["type"].is_string()) {
        history.add("log", {{"message", *line}});
      } else if (event["type"] == "run_completed") {
        completion = std::move(event);
      } else {
        history.add(std::move(event));
      }
    }
  } catch (const std::exception& failure) {
    error = failure.what();
    child_->kill();
  }
  const int status = child_->wait();
  const bool is_cancelled = is_cancelled_;
  // A run whose evidence failed has completed too, and exits with 1.
  if (!completion.is_null() && (status == 0 || status == 1)) return history.add(completion);
  if (is_cancelled) error = "the run was cancelled";
  history.add("run_failed",
              {{"message", error.empty() ? cause_of(status) : error}, {"cancelled", is_cancelled}});
}

}  // namespace sprat::lab
