#include "sprat/models/family.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/models/encoder/spec.h"
#include "sprat/models/four_bit/settings.h"

namespace sprat {
namespace families {
#define FAMILY(name) Family name();
#include "sprat/models/families/list.inc"
#undef FAMILY
}  // namespace families

namespace {

std::span<const Family> known_families() {
  static const Family known[] = {
#define FAMILY(name) families::name(),
#include "sprat/models/families/list.inc"
#undef FAMILY
  };
  return known;
}

template <class Name>
const Family& family_named(std::string_view wanted, const std::string& source, Name name_of) {
  if (is_encoder_family(wanted)) {
    fail(Fault::unsupported,
         "{} is of the family '{}', an encoder, which cannot generate text; use it with 'sprat "
         "embed' or 'sprat rerank'",
         source, wanted);
  }
  std::vector<std::string_view> names;
  for (const Family& family : known_families()) {
    if (name_of(family) == wanted) return family;
    if (std::ranges::count(names, name_of(family)) == 0) names.push_back(name_of(family));
  }
  fail(Fault::unsupported, "{} is of the family '{}', which sprat cannot run; choose one of {}",
       source, wanted, join(names));
}

}  // namespace

const Family& find_family(const Config& config) {
  // Some wrappers change how their decoder attends, so only those known not to are looked into.
  const std::string outer = config.outer("model_type").text();
  const std::string type = outer == "mistral3" ? config["model_type"].text_or("mistral") : outer;
  for (const Family& family : known_families()) {
    if (std::string(family.name) + "_text" == type) return family;
    if (std::ranges::count(family.older_names, type) != 0) return family;
  }
  return family_named(type, config.source(), [](const Family& family) { return family.name; });
}

const Family& find_gguf_family(std::string_view architecture, const std::string& source) {
  return family_named(architecture, source,
                      [](const Family& family) { return family.gguf.architecture; });
}

DecoderSpec describe_decoder(const Config& config) {
  const Family& family = find_family(config);
  DecoderSpec spec = family.describe(config);
  // Qwen's model cards turn YaRN on without raising max_position_embeddings.
  for (const RopeSpec& rope : spec.ropes) {
    if (rope.type != "yarn") continue;
    const double stretched = rope.factor * static_cast<double>(rope.original_context);
    spec.context = std::max(spec.context, static_cast<int64_t>(std::min(stretched, 0x1p24)));
  }
  const nn::ExpertsSpec* experts = spec.find_experts();
  const bool four_bit = four_bit_settings(config).has_value();
  for (const Json& settings :
       {config.outer("quantization_config"), config["quantization_config"]}) {
    const std::string method = settings["quant_method"].text_or("quantised");
    if (!settings.present() || four_bit || (method == "mxfp4" && experts != nullptr)) continue;
    fail(Fault::unsupported,
         "{} asks for {} weights, which sprat cannot read; use the float model or a GGUF file",
         settings.where(), method);
  }
  for (const LayerSpec& layer : spec.layers) {
    // Only a model that has a plain MLP somewhere needs this.
    if (layer.mlp() != nullptr && layer.mlp()->hidden == 0) config.size("intermediate_size");
  }
  return spec;
}

}  // namespace sprat
