#include "sprat/models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sprat/base/error.h"

namespace sprat {
namespace {

class RopeReader {
 public:
  RopeReader(const Config& config, Json settings)
      : config_(config), settings_(std::move(settings)) {}

  RopeSpec read(const Json& theta, int64_t head_size, PartialRope partial) {
    const Json type = first_present({settings_["rope_type"], settings_["type"]});
    rope_.type = type.text_or("default");
    // Phi-3 had two other names for it.
    if (rope_.type == "su" || (rope_.type == "yarn" && settings_["long_factor"].present())) {
      rope_.type = "longrope";
    }
    rope_.theta = theta.present() ? positive_number(theta) : 10000;
    const int64_t size = rope_.type == "proportional" ? head_size : turned_size(head_size, partial);
    if (size % 2 != 0 || size == 0) {
      fail(Fault::file, "{}: RoPE needs heads of an even size, not {}", config_.source(), size);
    }
    for (int64_t i = 0; i < size; i += 2) {
      // In f32 at each step, as transformers does it.
      const float exponent = static_cast<float>(i) / static_cast<float>(size);
      rope_.frequencies.push_back(1 / std::pow(static_cast<float>(rope_.theta), exponent));
    }

    if (rope_.type == "linear") {
      rope_.factor = positive_number(settings_["factor"]);
      for (float& frequency : rope_.frequencies) frequency /= static_cast<float>(rope_.factor);
    } else if (rope_.type == "llama3") {
      scale_as_llama3();
    } else if (rope_.type == "yarn") {
      scale_as_yarn();
    } else if (rope_.type == "longrope") {
      scale_as_longrope();
    } else if (rope_.type == "proportional") {
      turn_a_share();
    } else if (rope_.type != "default") {
      refuse(type, "default, linear, llama3, yarn, longrope or proportional");
    }
    if (settings_["divisors"].present()) take_divisors();
    rope_.frequencies = divided(rope_.divisors);
    rope_.magnitude *= static_cast<float>(optional_number("attention_multiplier", 1));
    return rope_;
  }

 private:
  double optional_number(std::string_view key, double fallback) const {
    return settings_[key].number_or(0) != 0 ? positive_number(settings_[key]) : fallback;
  }

  Json share() const {
    return first_present({settings_["partial_rotary_factor"],
                          config_["rope_parameters"]["partial_rotary_factor"],
                          config_["partial_rotary_factor"]});
  }

  int64_t turned_size(int64_t head_size, PartialRope partial) const {
    const Json size = first_present({settings_["rotary_dim"], config_["rotary_dim"]});
    if (partial == PartialRope::refused) {
      require(share(), 1);
      require(size, static_cast<double>(head_size));
    }
    if (size.present()) return positive_size(size, head_size);
    if (share().present() && positive_number(share()) > 1) share().reject("at most 1");
    return static_cast<int64_t>(static_cast<double>(head_size) * share().number_or(1));
  }

  // Reads the length that the model was first trained on, and how far it was stretched.
  void read_stretch() {
    const Json context = config_["max_position_embeddings"];
    rope_.original_context =
        positive_size(first_present({config_["original_max_position_embeddings"],
                                     settings_["original_max_position_embeddings"], context}),
                      INT32_MAX);
    rope_.factor = settings_["factor"].present() || rope_.type == "llama3"
                       ? positive_number(settings_["factor"])
                       : positive_number(context) / static_cast<double>(rope_.original_context);
  }

  std::vector<float> divided(const std::vector<float>& divisors) const {
    std::vector<float> result = rope_.frequencies;
    for (size_t i = 0; i < divisors.size(); ++i) {
      result[i] = divisors[i] >= stopping_divisor ? 0 : result[i] / divisors[i];
    }
    return result;
  }

  std::vector<float> read_divisors(std::string_view key) const {
    std::vector<float> values;
    for (const Json& value : settings_[key].items()) {
      values.push_back(static_cast<float>(positive_number(value)));
    }
    if (values.size() != rope_.frequencies.size()) {
      settings_[key].reject(formatted("{} numbers", rope_.frequencies.size()));
    }
    return values;
  }

  // Slows the long waves by the factor, leaves the short ones, and blends those between.
  void scale_as_llama3() {
    read_stretch();
    const double low = positive_number(settings_["low_freq_factor"]);
    const double high = positive_number(settings_["high_freq_factor"]);
    if (high < low) settings_["high_freq_factor"].reject("at least low_freq_factor");
    for (const double frequency : rope_.frequencies) {
      const double turns =
          static_cast<double>(rope_.original_context) * frequency / (2 * std::numbers::pi);
      const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
      rope_.divisors.push_back(static_cast<float>(1 / (kept + (1 - kept) / rope_.factor)));
    }
  }

  // The same idea, with a blend that is linear in a pair's index (arXiv:2309.00071).
  void scale_as_yarn() {
    read_stretch();
    RopeSpec::Yarn& yarn = rope_.yarn;
    yarn = {optional_number("beta_fast", yarn.beta_fast),
            optional_number("beta_slow", yarn.beta_slow), settings_["truncate"].boolean_or(true),
            optional_number("mscale_all_dim", 0)};
    const auto pairs = static_cast<double>(rope_.frequencies.size());
    const auto pair_with = [&](double turns) {
      const double wavelength = static_cast<double>(rope_.original_context) / turns;
      return pairs * std::log(wavelength / (2 * std::numbers::pi)) / std::log(rope_.theta);
    };
    const double first = pair_with(yarn.beta_fast);
    const double last = pair_with(yarn.beta_slow);
    const double low = std::max(yarn.truncate ? std::floor(first) : first, 0.0);
    const double high = std::min(yarn.truncate ? std::ceil(last) : last, 2 * pairs - 1);
    for (int i = 0; float& frequency : rope_.frequencies) {
      const double slowed = std::clamp((i++ - low) / (high != low ? high - low : 1e-3), 0.0, 1.0);
      frequency = static_cast<float>(frequency * (1 - slowed + slowed / rope_.factor));
    }

    const double weight = optional_number("mscale", 0);
    const double usual = weight != 0 && yarn.score_weight != 0
                             ? rope_.temperature(weight) / rope_.temperature(yarn.score_weight)
                             : rope_.temperature(1);
    rope_.magnitude = static_cast<float>(optional_number("attention_factor", usual));
  }

  void scale_as_longrope() {
    read_stretch();
    rope_.divisors = read_divisors("short_factor");
    rope_.long_divisors = read_divisors("long_factor");
    rope_.long_frequencies = divided(rope_.long_divisors);
    const double growth = std::log(rope_.factor) / std::log(rope_.original_context);
    rope_.magnitude = static_cast<float>(
        optional_number("attention_factor", rope_.factor > 1 ? std::sqrt(1 + growth) : 1));
  }

  // The pairs and frequencies are those of the whole head, but only the fastest turn.
  void turn_a_share() {
    const double turning =
        std::floor(share().number_or(1) * static_cast<double>(rope_.frequencies.size()));
    const auto factor = static_cast<float>(optional_number("factor", 1));
    for (int i = 0; i < std::ssize(rope_.frequencies); ++i) {
      rope_.divisors.push_back(i < turning ? factor : stopping_divisor);
    }
  }

  // GGUF gives two of the types as their divisors, and not as settings.
  void take_divisors() {
    rope_.divisors = read_divisors("divisors");
    if (rope_.type != "default") return;
    rope_.type = rope_.divisors.back() >= stopping_divisor ? "proportional" : "llama3";
  }

  const Config& config_;
  Json settings_;
  RopeSpec rope_;
};

bool nearly_equal(float a, float b) { return std::abs(a - b) <= 1e-5F * std::abs(a); }

}  // namespace

double RopeSpec::temperature(double weight) const {
  return type == "yarn" && factor > 1 ? 1 + 0.1 * weight * std::log(factor) : 1;
}

bool RopeSpec::operator==(const RopeSpec& other) const {
  return std::ranges::equal(frequencies, other.frequencies, nearly_equal) &&
         std::ranges::equal(long_frequencies, other.long_frequencies, nearly_equal) &&
         nearly_equal(magnitude, other.magnitude) &&
         (long_frequencies.empty() || original_context == other.original_context);
}

RopeSpec read_rope(const Config& config, int64_t head_size, PartialRope partial) {
  const auto of_full_layers = [&](std::string_view key) {
    return first_present({config[key]["full_attention"], config[key]});
  };
  const Json parameters = of_full_layers("rope_parameters");
  const Json scaling = of_full_layers("rope_scaling");
  const Json settings = scaling.members().empty() ? parameters : scaling;
  const Json theta =
      first_present({settings["rope_theta"], parameters["rope_theta"], config["rope_theta"]});
  return RopeReader(config, settings).read(theta, head_size, partial);
}

RopeSpec read_sliding_rope(const Config& config, int64_t head_size) {
  const Json settings = config["rope_parameters"]["sliding_attention"];
  const Json theta = first_present({settings["rope_theta"], config["rope_local_base_freq"]});
  return RopeReader(config, settings).read(theta, head_size, PartialRope::refused);
}

}  // namespace sprat
