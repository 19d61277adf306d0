#include "sprat/generate/sampling.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {

void Sampling::check() const {
  const auto within = [](std::string_view name, double value, double least, double most) {
    if (value >= least && value <= most) return;
    fail(Fault::argument, "{} must be from {} to {}, not {}", name, least, most, value);
  };
  within("repetition_penalty", repetition_penalty, 0.01, 100);
  within("presence_penalty", presence_penalty, -100, 100);
  within("frequency_penalty", frequency_penalty, -100, 100);
  within("temperature", temperature, 0, 100);
  within("top_k", static_cast<double>(top_k), 0, INT32_MAX);
  within("top_p", top_p, 0, 1);
  within("min_p", min_p, 0, 1);
}

Sampling default_sampling(const Json& generation_config) {
  const Json& stated = generation_config;
  Sampling sampling = {.temperature = 0.8, .top_k = 40, .top_p = 0.95};
  for (const char* key : {"do_sample", "temperature", "top_k", "top_p", "min_p"}) {
    // A model that states some settings means transformers' defaults for the others.
    if (stated[key].present()) sampling = {.top_k = 50};
  }
  const bool samples = stated["do_sample"].boolean_or(true);
  sampling.temperature = samples ? stated["temperature"].number_or(sampling.temperature) : 0;
  sampling.top_k = std::max<int64_t>(0, stated["top_k"].integer_or(sampling.top_k));
  sampling.top_p = stated["top_p"].number_or(sampling.top_p);
  sampling.min_p = stated["min_p"].number_or(0);
  sampling.repetition_penalty = stated["repetition_penalty"].number_or(1);
  sampling.presence_penalty = stated["presence_penalty"].number_or(0);
  sampling.frequency_penalty = stated["frequency_penalty"].number_or(0);
  return sampling;
}

}  // namespace sprat
