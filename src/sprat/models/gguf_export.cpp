#include "sprat/models/gguf_export.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/models/adapter_folder.h"
#include "sprat/models/arrangement.h"
#include "sprat/models/four_bit/matrix.h"
#include "sprat/models/gguf_description.h"
#include "sprat/models/gguf_names.h"
#include "sprat/models/gguf_settings.h"
#include "sprat/models/row_converter.h"
#include "sprat/text/gguf_export.h"
#include "sprat/text/old_export.h"

namespace sprat {
namespace {

// Rows are converted and written about this many values at a time.
constexpr int64_t values_at_once = 1 << 21;

class GgufExport {
 public:
  GgufExport(const Checkpoint& checkpoint, const Mix& mix, const std::string& path,
             const std::optional<std::string>& lora)
      : checkpoint_(checkpoint),
        source_(checkpoint.location().name),
        stored_(checkpoint.tensors()),
        weights_(checkpoint.open_weights(stored_, {.dry_run = true})),
        spec_(weights_.build_decoder().spec()),
        family_(find_family(checkpoint.config())),
        tensors_({}, gguf_naming(family_), source_),
        mix_(mix),
        file_(path) {
    const auto notice = [this](const std::string& line) { warn(line); };
    plan_tensors(lora ? read_adapter(*lora, weights_, family_, notice) : Adapter());
    if (const GgufFile* gguf = checkpoint.gguf()) {
      header_.copy_metadata(*gguf);
      header_.erase_keys_under("quantize.");  // these describe an earlier rounding
      if (gguf->old_vocabulary() != nullptr) {
        for (auto& line : export_old_tokenizer(*gguf, spec_.vocabulary, header_)) warn(line);
      }
      // The tensors may have changed their form, or a draft layer have been left out.
      if (spec_.extra_layers != 0 || spec_.find_mixer<nn::LatentAttentionSpec>()) {
        header_.erase_keys_under(std::string(family_.gguf.architecture) + ".");
        export_settings(family_, spec_, header_);
      }
    } else {
      describe_folder();
    }
    header_.set_count("general.file_type", mix.file_type);
    header_.set_count("general.quantization_version", 2);
  }

  ExportSummary write(FunctionRef<void(uint64_t, uint64_t)> progress) {
    file_.append(header_.bytes());
    if (checkpoint_.gguf() == nullptr) check_description();
    const uint64_t start = file_.size();
    const auto report = [&] { progress(file_.size() - start, header_.data_size()); };
    report();
    for (const auto& [name, view] : tensors_.stored()) {
      write_tensor(name, view, report);
      file_.append(GgufHeader::padding(file_.size()));
    }
    report();
    summary_.parameters += weights_.summary().parameters;
    summary_.file_bytes = static_cast<int64_t>(file_.size());
    file_.commit();
    return summary_;
  }

 private:
  const Format& format_of(const TensorView& view) const {
    if (view.shape.size() == 1 || exact_.contains(view.role)) return formats::f32;
    // A model that was trained in this format can only lose by another.
    if (view.format == &formats::mxfp4 && view.shape.size() == 3 && mix_.usual->quantised()) {
      return formats::mxfp4;
    }
    const Format* format = mix_.format_for(view.role, view.columns(), spec_);
    return format != nullptr ? *format : formats::f16;
  }

  void plan_tensors(const Adapter& adapter) {
    std::set<std::string_view> rounded_before;
    const auto was_rounded = [](const TensorView& view) {
      return view.format->quantised() || view.format == &four_bit_values;
    };
    const auto put = [&](const std::string& name, const TensorView& stored) {
      const std::optional<TensorView> merged = adapter.merged(name, stored);
      TensorView view = merged.value_or(stored);
      view.role = name;
      if (merged && was_rounded(stored) && format_of(view).quantised()) {
        rounded_before.insert(stored.format->name);
      }
      tensors_.put(name, view);
    };
    // An adapter for the output leaves the embedding alone, so the two can no longer be one.
    const bool unties = spec_.tied && adapter.adapts("lm_head");
    if (unties) spec_.tied = false;

    std::set<std::string> taken;
    for (const StoredWeights::Request& request : weights_.requests()) {
      if (!taken.insert(request.name).second) continue;
      if (request.sensitivity == Sensitivity::exact) exact_.insert(request.name);
      put(request.name, request.whole);
      if (unties && request.name == "embed_tokens.weight") {
        put("lm_head.weight", request.whole);
        summary_.parameters += spec_.vocabulary * spec_.width;
      }
    }
    arrange_for_gguf(tensors_, family_, spec_);
    export_rope_tensors(spec_, tensors_);

    for (const auto& [name, view] : tensors_.stored()) {
      const Format& format = format_of(view);
      header_.add_tensor(name, view.shape, format);
      if (view.shape.size() > 1)
        summary_.formats[format.name] += view.rows() * format.bytes(view.columns());
      if (was_rounded(view) && format.quantised() && view.format != &format) {
        rounded_before.insert(view.format->name);
      }
    }
    if (rounded_before.empty()) return;
    warn(formatted("Matrices in {} were rounded a second time; the float model gives a better file",
                   join(rounded_before)));
  }

  void describe_folder() {
    const std::string& folder = checkpoint_.location().path;
    header_.set_text("general.type", "model");
    std::filesystem::path name = std::filesystem::absolute(source_).lexically_normal();
    header_.set_text("general.name",
                     (name.has_filename() ? name : name.parent_path()).filename().string());
    export_settings(family_, spec_, header_);
    export_generation_config(checkpoint_.generation_config(), header_);
    export_tokenizer(folder, spec_.vocabulary, checkpoint_.end_tokens(checkpoint_.tokenizer()),
                     header_);
    export_chat_templates(folder, header_);
  }

  // Reads the header back, to find what GGUF could not say.
  void check_description() {
    const auto written = [&] {
      return Checkpoint({.is_gguf = true, .name = source_, .weight_headers = {file_.draft_path()}});
    };
    DecoderSpec restated = describe_decoder(written().config());
    // These are in tensors, which have not been written yet.
    for (size_t i = 0; i < std::min(spec_.ropes.size(), restated.ropes.size()); ++i) {
      if (!restated.ropes[i].divisors.empty()) restated.ropes[i] = spec_.ropes[i];
    }
    if (const std::string lost = lost_setting(spec_, restated); !lost.empty()) {
      fail(Fault::unsupported,
           "{} has {} that GGUF cannot state for its family; run its folder instead", source_,
           lost);
    }

    const Tokenizer original = checkpoint_.tokenizer();
    const Tokenizer copy = written().tokenizer();
    const std::vector<Token> ends = written().end_tokens(copy);
    if (!std::ranges::includes(ends, checkpoint_.end_tokens(original))) {
      warn(formatted("GGUF has no room for all the end tokens; the file's are {}", join(ends)));
    }
    if (copy.warnings().empty() && splits_alike(original, copy)) return;
    const std::string json = checkpoint_.location().path + "/tokenizer.json";
    if (!std::filesystem::exists(json)) {
      return warn(
          "GGUF cannot describe this tokenizer exactly, so some texts will get other tokens");
    }
    header_.set_text("tokenizer.huggingface.json", read_file(json));
    file_.clear();
    file_.append(header_.bytes());
    warn(
        "GGUF cannot describe this tokenizer exactly, so the file also holds tokenizer.json; "
        "programs that ignore it will give some texts other tokens");
  }

  void write_tensor(const std::string& name, const TensorView& view, FunctionRef<void()> report) {
    const RowConverter rows(view);
    const Format& format = format_of(view);
    const int64_t row_bytes = format.bytes(view.columns());
    const int64_t step = ceil_div(values_at_once, view.columns());
    std::string blocks;
    for (int64_t first = 0; first < view.rows(); first += step) {
      const int64_t count = std::min(step, view.rows() - first);
      blocks.resize(count * row_bytes);
      parallel_ranges(count, 4, [&](int64_t begin, int64_t end) {
        std::vector<float> values(view.columns());
        for (int64_t row = begin; row < end; ++row) {
          auto* target = reinterpret_cast<std::byte*>(&blocks[row * row_bytes]);
          rows.convert_row(first + row, format, values.data(), target);
          format.decode(target, view.columns(), values.data());
          check_finite(view.role.empty() ? name : view.role, values, format);
        }
      });
      file_.append(blocks);
      report();
    }
    view.release();
  }

  void check_finite(const std::string& name, const std::vector<float>& values,
                    const Format& format) const {
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
    fail(Fault::numeric,
         "{}: {} holds a NaN, or a value too large for {}; check the download, or use bf16",
         source_, name, format.name);
  }

  void warn(std::string line) { summary_.warnings.push_back(std::move(line)); }

  const Checkpoint& checkpoint_;
  std::string source_;
  std::vector<StoredTensor> stored_;
  StoredWeights weights_;
  DecoderSpec spec_;
  const Family& family_;
  TensorSet tensors_;
  std::set<std::string> exact_;
  const Mix& mix_;
  AtomicFile file_;
  GgufHeader header_;
  ExportSummary summary_;
};

}  // namespace

ExportSummary export_gguf(const Checkpoint& checkpoint, const Mix& mix, const std::string& path,
                          const std::optional<std::string>& lora,
                          FunctionRef<void(uint64_t, uint64_t)> progress) {
  return GgufExport(checkpoint, mix, path, lora).write(progress);
}

}  // namespace sprat
