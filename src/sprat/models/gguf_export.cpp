#include "sprat/models/gguf_export.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/models/gguf_dialect.h"
#include "sprat/text/gguf_export.h"

namespace sprat {
namespace {

using Request = StoredWeights::Request;

// Rows are converted and written about this many values at a time.
constexpr int64_t values_at_once = 1 << 21;

// A tensor of the new file. Layers may have asked for it in several runs of rows.
struct ExportedTensor {
  const Format* format;
  std::vector<Request> runs;
};

class GgufExport {
 public:
  GgufExport(const Checkpoint& checkpoint, const Mix& mix, const std::string& path)
      : checkpoint_(checkpoint),
        source_(checkpoint.location().name),
        stored_(checkpoint.tensors()),
        weights_(checkpoint.open_weights(stored_, {.dry_run = true})),
        spec_(weights_.build_decoder().spec()),
        naming_(gguf_naming(find_family(checkpoint.config()))),
        file_(path) {
    plan_tensors(mix);
    if (const GgufFile* gguf = checkpoint.gguf()) {
      header_.copy_metadata(*gguf);
      header_.erase_keys_under("quantize.");  // these describe an earlier rounding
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
    for (const ExportedTensor& tensor : tensors_) {
      for (const Request& run : tensor.runs) {
        run.columns == 0 ? write_vector(run) : write_matrix(run, *tensor.format, report);
      }
      file_.append(GgufHeader::padding(file_.size()));
    }
    append_floats(rope_divisors_);
    file_.append(GgufHeader::padding(file_.size()));
    report();
    summary_.parameters = weights_.summary().parameters;
    summary_.file_bytes = static_cast<int64_t>(file_.size());
    file_.commit();
    return summary_;
  }

 private:
  const Format& format_of(const Request& request, const Mix& mix) const {
    if (request.columns == 0 || request.sensitivity == Sensitivity::exact) return formats::f32;
    const Format* format = mix.format_for(request.name, request.columns, spec_);
    return format != nullptr ? *format : formats::f16;
  }

  void plan_tensors(const Mix& mix) {
    std::map<std::string, size_t> places;
    std::set<std::string_view> rounded_before;
    for (const Request& request : weights_.requests()) {
      const auto& [name, rows, columns, stored, sensitivity] = request;
      const Format& format = format_of(request, mix);
      const auto [place, is_new] = places.emplace(name, tensors_.size());
      if (is_new) {
        tensors_.push_back({&format});
        header_.add_tensor(
            naming_.stored_name(name),
            columns == 0 ? std::vector{rows.total} : std::vector{rows.total, columns}, format);
      }
      tensors_[place->second].runs.push_back(request);
      if (columns != 0) summary_.formats[format.name] += format.bytes(rows.count * columns);
      if (stored->quantised() && format.quantised() && stored != &format) {
        rounded_before.insert(stored->name);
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
    export_settings(checkpoint_.architecture(), spec_, header_);
    export_generation_config(checkpoint_.generation_config(), header_);
    export_tokenizer(folder, spec_.vocabulary, checkpoint_.end_tokens(checkpoint_.tokenizer()),
                     header_);
    export_chat_templates(folder, header_);
    if (spec_.rope) rope_divisors_ = spec_.rope->divisors;
    if (!rope_divisors_.empty()) {
      header_.add_tensor("rope_freqs.weight", {std::ssize(rope_divisors_)}, formats::f32);
    }
  }

  // Reads the header back, to find what GGUF could not say.
  void check_description() {
    const auto written = [&] {
      return Checkpoint({.is_gguf = true, .name = source_, .weight_headers = {file_.draft_path()}});
    };
    if (describe_decoder(written().config()).layers.front().mlp.activation !=
        spec_.layers.front().mlp.activation) {
      fail(Fault::unsupported,
           "{} has an activation that GGUF cannot state for its family; run its folder instead",
           source_);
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

  void write_vector(const Request& run) {
    const std::vector<float> values = weights_.read_vector(run.name, run.rows);
    check_finite(run, values, formats::f32);
    std::vector<float> ordered(values.size());
    for (int64_t row = 0; row < run.rows.count; ++row) ordered[place_of(run, row)] = values[row];
    append_floats(ordered);
  }

  void write_matrix(const Request& run, const Format& format, FunctionRef<void()> report) {
    const StoredWeights::Matrix matrix = weights_.read_matrix(run.name, run.rows, run.columns);
    const int64_t row_bytes = format.bytes(run.columns);
    // Rows change places only within a head.
    const int64_t unit = std::max<int64_t>(run.rows.rotated_head, 1);
    const int64_t step = std::max<int64_t>(values_at_once / run.columns / unit, 1) * unit;
    std::string blocks;
    for (int64_t first = 0; first < run.rows.count; first += step) {
      const int64_t count = std::min(step, run.rows.count - first);
      blocks.resize(count * row_bytes);
      parallel_ranges(count, 4, [&](int64_t begin, int64_t end) {
        std::vector<float> values(run.columns);
        for (int64_t row = first + begin; row < first + end; ++row) {
          auto* target =
              reinterpret_cast<std::byte*>(&blocks[(place_of(run, row) - first) * row_bytes]);
          matrix.convert_row(row, format, values.data(), target);
          format.decode(target, run.columns, values.data());
          check_finite(run, values, format);
        }
      });
      file_.append(blocks);
      report();
    }
    matrix.release();
  }

  int64_t place_of(const Request& run, int64_t row) const {
    return naming_.stored_row(run.rows, row) - run.rows.first;
  }

  void check_finite(const Request& run, const std::vector<float>& values,
                    const Format& format) const {
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
    fail(Fault::numeric,
         "{}: {} holds a NaN, or a value too large for {}; check the download, or use bf16",
         source_, run.name, format.name);
  }

  void append_floats(const std::vector<float>& values) {
    file_.append({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }

  void warn(std::string line) { summary_.warnings.push_back(std::move(line)); }

  const Checkpoint& checkpoint_;
  std::string source_;
  std::vector<StoredTensor> stored_;
  StoredWeights weights_;
  DecoderSpec spec_;
  TensorNaming naming_;
  AtomicFile file_;
  GgufHeader header_;
  std::vector<ExportedTensor> tensors_;
  std::vector<float> rope_divisors_;
  ExportSummary summary_;
};

}  // namespace

ExportSummary export_gguf(const Checkpoint& checkpoint, const Mix& mix, const std::string& path,
                          FunctionRef<void(uint64_t, uint64_t)> progress) {
  return GgufExport(checkpoint, mix, path).write(progress);
}

}  // namespace sprat
