#include "sprat/models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sprat/base/error.h"

namespace sprat {
namespace {

// Slows the long waves by `factor`, leaves the short ones, and blends those between.
void scale_as_llama3(RopeSpec& rope, const Json& settings, const Config& config) {
  const double factor = positive_number(settings["factor"]);
  const double low = positive_number(settings["low_freq_factor"]);
  const double high = positive_number(settings["high_freq_factor"]);
  if (high < low) settings["high_freq_factor"].reject("at least low_freq_factor");
  const double trained = positive_number(first_present(
      {config["original_max_position_embeddings"], settings["original_max_position_embeddings"],
       config["max_position_embeddings"]}));
  for (float& frequency : rope.frequencies) {
    const double turns = trained * frequency / (2 * std::numbers::pi);
    const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    const double multiplier = kept + (1 - kept) / factor;
    frequency = static_cast<float>(frequency * multiplier);
    rope.divisors.push_back(static_cast<float>(1 / multiplier));
  }
}

Json rope_settings(const Config& config) {
  Json settings = first_present({config["rope_scaling"], config["rope_parameters"]});
  // Settings may be given for each kind of layer, and so far all layers are of this kind.
  return settings["full_attention"].present() ? settings["full_attention"] : settings;
}

}  // namespace

RopeSpec read_rope(const Config& config, int64_t head_size) {
  const Json settings = rope_settings(config);
  const Json type = first_present({settings["rope_type"], settings["type"]});
  const Json theta = first_present(
      {settings["rope_theta"], config["rope_parameters"]["rope_theta"], config["rope_theta"]});
  require(settings["partial_rotary_factor"], 1);
  require(config["partial_rotary_factor"], 1);
  require(config["rotary_dim"], static_cast<double>(head_size));
  if (head_size % 2 != 0) {
    fail(Fault::file, "{}: RoPE needs heads of an even size, not {}", config.source(), head_size);
  }

  RopeSpec rope = {.type = type.text_or("default"),
                   .theta = theta.present() ? positive_number(theta) : 10000};
  for (int64_t i = 0; i < head_size; i += 2) {
    // In f32 at each step, as transformers does it.
    const float exponent = static_cast<float>(i) / static_cast<float>(head_size);
    rope.frequencies.push_back(1 / std::pow(static_cast<float>(rope.theta), exponent));
  }

  if (rope.type == "linear") {
    rope.factor = positive_number(settings["factor"]);
    for (float& frequency : rope.frequencies) frequency /= static_cast<float>(rope.factor);
  } else if (rope.type == "llama3") {
    scale_as_llama3(rope, settings, config);
  } else if (rope.type != "default") {
    refuse(type, "default, linear or llama3");
  }
  return rope;
}

}  // namespace sprat
