#include "sprat/models/adapter_folder.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "sprat/base/error.h"
#include "sprat/io/safetensors.h"
#include "sprat/models/adapter_config.h"
#include "sprat/models/arrangement.h"
#include "sprat/models/row_converter.h"

namespace sprat {
namespace {

std::string adapter_file(const std::string& folder, std::string_view name) {
  std::error_code unreadable;
  if (!std::filesystem::is_directory(folder, unreadable)) {
    fail(Fault::file, "the adapter {} is not a folder; give the one with adapter_config.json in it",
         folder);
  }
  const std::filesystem::path path = std::filesystem::path(folder) / name;
  if (std::filesystem::exists(path, unreadable)) return path;
  const bool pickled =
      std::filesystem::exists(std::filesystem::path(path).replace_extension("bin"), unreadable);
  fail(Fault::file, "{} has no {}; {}", folder, name,
       pickled ? "sprat unpickles nothing, so save the adapter again with safe_serialization=True"
               : "give a folder in which PEFT saved an adapter");
}

bool is_in_wrapped_decoder(std::string_view name) {
  return std::ranges::any_of(wrapped_decoder_prefixes, [&](std::string_view prefix) {
    return name.starts_with(std::string(peft_prefix).append(prefix));
  });
}

// Whether each row of the one could be that of the other after rounding.
bool is_rounded_copy(const TensorView& copy, const TensorView& original) {
  const double tolerance = original.format->quantised() ? 0.75 : 0.01;
  const RowConverter copied(copy);
  const RowConverter own(original);
  for (int64_t row = 0; row < copy.rows(); ++row) {
    const std::vector<float> theirs = copied.floats(row);
    const std::vector<float> ours = own.floats(row);
    double error = 0;
    double size = 1e-6;  // what f16 cannot hold does not count
    for (size_t i = 0; i < ours.size(); ++i) {
      const double difference = theirs[i] - ours[i];
      error += difference * difference;
      size += double{theirs[i]} * theirs[i];
    }
    if (!(error <= tolerance * tolerance * size)) return false;
  }
  return true;
}

class AdapterReader {
 public:
  AdapterReader(const std::string& folder, const StoredWeights& dry_run, const Family& family)
      : dry_run_(dry_run),
        family_(family),
        targets_(adapter_targets(dry_run.adaptable(), family, dry_run.spec())),
        config_(adapter_file(folder, "adapter_config.json")),
        file_(adapter_file(folder, "adapter_model.safetensors")),
        stored_(read_safetensors(file_)) {
    for (const StoredTensor& tensor : stored_) unused_[tensor.name] = &tensor;
  }

  /// A multimodal model's other parts are not loaded, and cannot change what it makes of a text.
  size_t drop_other_modalities() {
    if (std::ranges::none_of(stored_, is_in_wrapped_decoder, &StoredTensor::name)) return 0;
    return std::erase_if(unused_, [](const auto& entry) {
      const std::string& name = entry.first;
      return name.starts_with(peft_prefix) && name.find(".lora_") != name.npos &&
             !is_in_wrapped_decoder(name) && name.find("lm_head.") == name.npos;
    });
  }

  Adapter read() {
    Adapter adapter;
    std::set<std::string> adapted;
    for (const StoredTensor& tensor : stored_) {
      const std::string& name = tensor.name;
      const bool of_pair = name.ends_with(peft_a_ending) || name.ends_with(peft_b_ending);
      if (!of_pair || !name.starts_with(peft_prefix) || !unused_.contains(name)) continue;
      const std::string path =
          name.substr(peft_prefix.size(), name.size() - peft_prefix.size() - peft_a_ending.size());
      const auto target = targets_.find(target_path(path, family_));
      if (target == targets_.end() || !adapted.insert(target->first).second) continue;
      add_pair(adapter, path, target->first, target->second);
    }
    if (!unused_.empty()) refuse_unused(unused_.begin()->first);
    if (adapted.empty()) fail(Fault::file, "{} holds no tensors; save the adapter again", file_);
    return adapter;
  }

 private:
  void add_pair(Adapter& adapter, const std::string& path, const std::string& key,
                const AdapterTarget& target) {
    const std::string module = std::string(peft_prefix) + path;
    const int64_t rank = config_.rank(path);
    const TensorView a = take(module + std::string(peft_a_ending), {rank, target.inputs});
    const TensorView b = take(module + std::string(peft_b_ending), {target.outputs, rank});
    expect_finite(a);
    expect_finite(b);
    adapter.add(key, target, a, b, config_.scale(path));
    if (target.parts.front().matrix.module != "lm_head") return;
    take_copy(module + ".base_layer.weight",
              dry_run_.spec().tied ? "embed_tokens.weight" : "lm_head.weight");
    take_copy(module + ".base_layer.bias", "lm_head.bias");
  }

  TensorView take(const std::string& name, const Sizes& shape) {
    const auto entry = unused_.extract(name);
    if (entry.empty()) fail(Fault::file, "{} lacks {}; save the adapter again", file_, name);
    const StoredTensor& tensor = *entry.mapped();
    if (tensor.shape != shape) {
      fail(Fault::file,
           "{}: {} has the shape [{}], but {} and adapter_config.json call for [{}]; "
           "use the model that the adapter was trained on",
           file_, name, join(tensor.shape), dry_run_.source(), join(shape));
    }
    TensorView view = view_of(tensor);
    if (view.format == nullptr) {
      fail(Fault::unsupported, "{}: {} should be of f32, f16 or bf16, not {}", file_, name,
           tensor.type);
    }
    return view;
  }

  void expect_finite(const TensorView& view) const {
    if (std::ranges::all_of(view.floats(), [](float value) { return std::isfinite(value); }))
      return;
    fail(Fault::numeric, "{}: {} holds a NaN or an infinity; use an earlier checkpoint", file_,
         view.sources.front()->name);
  }

  // PEFT saves the output layer itself beside its pair, which is harmless if it is the model's.
  void take_copy(const std::string& name, const std::string& ours) {
    const auto& requests = dry_run_.requests();
    const auto original = std::ranges::find(requests, ours, &StoredWeights::Request::name);
    if (original == requests.end() || !unused_.contains(name)) return;
    const TensorView copy = take(name, original->whole.shape);
    const bool is_same = is_rounded_copy(copy, original->whole);
    copy.release();
    original->whole.release();
    if (is_same) return;
    fail(Fault::unsupported,
         "{}: {} is not that of {}; use the model that the adapter was trained on, or merge the "
         "two with PEFT",
         file_, name, dry_run_.source());
  }

  [[noreturn]] void refuse_unused(const std::string& name) const {
    const auto has = [&](const char* part) { return name.find(part) != name.npos; };
    const char* what = has(".experts.")                     ? "adapts routed experts"
                       : has("embed") && has(".base_layer") ? "belongs to an adapted embedding"
                       : has(".lora_embedding_")            ? "belongs to an adapted embedding"
                       : !has(".lora_")                     ? "is not of a LoRA pair"
                                                            : nullptr;
    if (what != nullptr) {
      fail(Fault::unsupported,
           "{}: {} {}, so sprat cannot apply it; merge the adapter into its model with PEFT", file_,
           name, what);
    }
    fail(Fault::file,
         "{} holds {}{}, for which {} has no use; use the model that the adapter was trained on",
         file_, name,
         unused_.size() > 1 ? formatted(" and {} other tensors", unused_.size() - 1) : "",
         dry_run_.source());
  }

  const StoredWeights& dry_run_;
  const Family& family_;
  AdapterTargets targets_;
  AdapterConfig config_;
  std::string file_;
  std::vector<StoredTensor> stored_;
  std::map<std::string, const StoredTensor*> unused_;
};

}  // namespace

Adapter read_adapter(const std::string& folder, const StoredWeights& dry_run, const Family& family,
                     const std::function<void(const std::string& line)>& notice) {
  AdapterReader reader(folder, dry_run, family);
  const size_t dropped = reader.drop_other_modalities();
  Adapter adapter = reader.read();
  if (dropped != 0) {
    notice(formatted("{} tensors of {} are not for text, and were left out", dropped, folder));
  }
  return adapter;
}

}  // namespace sprat
