#include "sprat/generate/sampling.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {

namespace {

struct Setting {
  const char* name;
  double Sampling::* member;
  double least;
  double most;
};

constexpr Setting real_settings[] = {
    {"repetition_penalty", &Sampling::repetition_penalty, 0.01, 100},
    {"presence_penalty", &Sampling::presence_penalty, -100, 100},
    {"frequency_penalty", &Sampling::frequency_penalty, -100, 100},
    {"temperature", &Sampling::temperature, 0, 100},
    {"top_p", &Sampling::top_p, 0, 1},
    {"min_p", &Sampling::min_p, 0, 1},
};

}  // namespace

void Sampling::check() const {
  for (const auto& [name, member, least, most] : real_settings) {
    if (this->*member >= least && this->*member <= most) continue;
    fail(Fault::argument, "{} must be from {} to {}, not {}", name, least, most, this->*member);
  }
  if (top_k < 0) fail(Fault::argument, "top_k must be at least 0, not {}", top_k);
}

Sampling default_sampling(const Json& generation_config) {
  Sampling sampling = {.temperature = 0.8, .top_k = 40, .top_p = 0.95};
  for (const char* key : {"do_sample", "temperature", "top_k", "top_p", "min_p"}) {
    // A model that states some settings means transformers' defaults for the others.
    if (generation_config[key].present()) sampling = {.top_k = 50};
  }
  for (const auto& [name, member, least, most] : real_settings) {
    const Json stated = generation_config[name];
    sampling.*member = stated.number_or(sampling.*member);
    if (sampling.*member >= least && sampling.*member <= most) continue;
    stated.reject(formatted("from {} to {}", least, most));
  }
  sampling.top_k = std::max<int64_t>(0, generation_config["top_k"].integer_or(sampling.top_k));
  if (!generation_config["do_sample"].boolean_or(true)) sampling.temperature = 0;
  for (const Json& token : generation_config["suppress_tokens"].items()) {
    if (token.integer() < 0 || token.integer() > INT32_MAX) token.reject("a token's id");
    sampling.suppressed.push_back(static_cast<Token>(token.integer()));
  }
  return sampling;
}

}  // namespace sprat
