#include "sprat/models/four_bit/settings.h"

#include "sprat/base/strings.h"

namespace sprat {
namespace {

// Each tool has its own word for a setting, and may write it in only one of the files.
Json setting_in(const std::vector<Json>& files, std::initializer_list<std::string_view> spellings) {
  for (const Json& file : files) {
    for (const std::string_view key : spellings) {
      if (file[key].present()) return file[key];
    }
  }
  return {};
}

std::string method_of(const Config& config) {
  const Json named = setting_in(config.quantisation(), {"quant_method"});
  if (named.present()) return lower_case(named.text());
  // Early files name none. Only their own are judged by their keys, since MLX has `bits` too.
  if (setting_in(config.quantiser_files(), {"w_bit"}).present()) return "awq";
  return setting_in(config.quantiser_files(), {"bits"}).present() ? "gptq" : "";
}

}  // namespace

std::optional<FourBitSettings> four_bit_settings(const Config& config) {
  const std::string method = method_of(config);
  if (method != "gptq" && method != "awq") return std::nullopt;
  const std::vector<Json> files = config.quantisation();
  require(setting_in(files, {"bits", "w_bit"}), 4);
  for (const auto& [modules, own] : setting_in(files, {"dynamic"}).members()) {
    require(own["bits"], 4);
  }
  require_text(setting_in(files, {"pack_dtype"}), "int32");
  require(setting_in(files, {"is_marlin_format"}), false);

  FourBitSettings settings = {.is_awq = method == "awq"};
  const Json size = setting_in(files, {"group_size", "q_group_size"});
  if (size.integer_or(0) != -1) settings.group_size = size.present() ? positive_size(size) : 128;

  if (settings.is_awq) {
    const Json layout = setting_in(files, {"version", "format", "checkpoint_format"});
    if (lower_case(layout.text_or("gemm")) != "gemm") refuse(layout, "gemm");
    const Json backend = setting_in(files, {"backend"});
    if (backend.text_or("") == "llm-awq") refuse(backend, "autoawq");
    require(setting_in(files, {"zero_point"}), true);
    return settings;
  }
  const Json layout = setting_in(files, {"checkpoint_format", "format"});
  const std::string name = lower_case(layout.text_or("gptq"));
  if (name != "gptq" && name != "gptq_v2") refuse(layout, "gptq and gptq_v2");
  settings.zero_shortfall = name == "gptq" ? 1 : 0;
  settings.symmetric = setting_in(files, {"sym"}).boolean_or(true);
  return settings;
}

}  // namespace sprat
