#include "sprat/models/family.h"

#include "sprat/base/error.h"

namespace sprat {
namespace families {
Family gpt2();
Family llama();
}  // namespace families

const Family& find_family(const Config& config) {
  static const Family known[] = {families::gpt2(), families::llama()};
  const std::string name = config["model_type"].text();
  std::vector<std::string_view> names;
  for (const Family& family : known) {
    if (family.name == name) return family;
    names.push_back(family.name);
  }
  fail(Fault::unsupported, "{} is of the family '{}', which sprat cannot run; choose one of {}",
       config.source(), name, join(names));
}

DecoderSpec describe_decoder(const Config& config) {
  const Family& family = find_family(config);
  if (const Json settings = config["quantization_config"]; settings.present()) {
    fail(Fault::unsupported,
         "{} asks for {} weights, which sprat cannot read; use the float model or a GGUF file",
         settings.where(), settings["quant_method"].text_or("quantised"));
  }
  return family.describe(config);
}

int64_t checked_head_size(const Config& config, int64_t width, int64_t heads, int64_t kv_heads) {
  if (heads % kv_heads != 0) {
    fail(Fault::file, "{}: {} attention heads cannot share {} key heads evenly", config.source(),
         heads, kv_heads);
  }
  if (config["head_dim"].present()) return positive_size(config["head_dim"], max_head_size);
  if (width % heads != 0 || width / heads > max_head_size) {
    fail(Fault::file, "{}: a width of {} cannot be divided among {} attention heads",
         config.source(), width, heads);
  }
  return width / heads;
}

}  // namespace sprat
