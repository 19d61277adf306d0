#include "sprat/io/old/contents.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "sprat/base/error.h"
#include "sprat/base/folders.h"
#include "sprat/base/json.h"
#include "sprat/io/hub/paths.h"

namespace sprat::old {
namespace {

constexpr int64_t most_tokens = 1 << 22;

// "weight" or "bias", if `name` is that of the module.
std::optional<std::string_view> part_of(const Module& module, const Naming& naming,
                                        std::string_view name) {
  if (!name.starts_with(module.old_name)) return std::nullopt;
  name.remove_prefix(module.old_name.size());
  if (naming.terse ? name.empty() || name == "/w" || name == "/g" : name == ".weight")
    return "weight";
  if (module.biased && name == (naming.terse ? "/b" : ".bias")) return "bias";
  return std::nullopt;
}

// GGUF's name for a tensor, if a model of so many layers has such a one.
std::optional<std::string> gguf_name(std::string_view name, const Naming& naming, int64_t layers) {
  std::string prefix;
  if (name.starts_with(naming.layer)) {
    name.remove_prefix(naming.layer.size());
    int64_t layer = -1;
    const char* end = std::from_chars(name.data(), name.data() + name.size(), layer).ptr;
    name.remove_prefix(end - name.data());
    if (layer < 0 || layer >= layers || !name.starts_with(naming.separator)) return std::nullopt;
    name.remove_prefix(1);
    prefix = formatted("blk.{}.", layer);
  }
  for (const Module& module : prefix.empty() ? naming.outer : naming.inner) {
    if (const auto part = part_of(module, naming, name)) {
      return formatted("{}{}.{}", prefix, module.gguf_name, *part);
    }
  }
  return std::nullopt;
}

// Keeps the low byte of each character's code.
std::string narrowed(std::string_view text) {
  std::string bytes;
  for (const char byte : text) {
    if ((byte & 0xC0) == 0x80 && !bytes.empty()) {
      bytes.back() = static_cast<char>((bytes.back() & 3) << 6 | (byte & 0x3F));
    } else {
      bytes += byte;
    }
  }
  return bytes;
}

// One attempt to read a file by one layout. Making it reads all that comes before the tensors, and
// throws unless the first of them has a name of that layout.
class Reading {
 public:
  Reading(RecordReader records, const Layout& layout, bool scored)
      : records_(std::move(records)),
        layout_(&layout),
        contents_({.layout = &layout,
                   .container = records_.container_name(),
                   .settings = {.context = layout.context},
                   .vocabulary = layout.vocabulary}) {
    read_settings();
    read_tokens(scored);
    if (records_.container() == Container::ggcc) read_merges();
    translate(records_.next_tensor_name());
  }

  const Layout& layout() const { return *layout_; }

  bool has_its_markers() const {
    const Vocabulary& vocabulary = contents_.vocabulary;
    return std::ranges::all_of(vocabulary.markers, [&](std::string_view marker) {
      return hub::contains(vocabulary.tokens, marker);
    });
  }

  Contents finish() && {
    while (!records_.at_end()) {
      StoredTensor tensor = records_.next_tensor(contents_.settings.file_type);
      std::string name = translate(tensor.name);
      if (!names_.insert(name).second) records_.damaged(tensor.name + " appears twice");
      tensor.name = std::move(name);
      contents_.tensors.push_back(std::move(tensor));
    }
    expect_all(layout_->naming.outer, "");
    for (int64_t layer = 0; layer < contents_.settings.layers; ++layer) {
      expect_all(layout_->naming.inner, formatted("blk.{}.", layer));
    }
    return std::move(contents_);
  }

 private:
  void read_settings() {
    Settings& settings = contents_.settings;
    for (const auto field : layout_->fields) {
      if (field != nullptr) {
        settings.*field = records_.next<int32_t>();
      } else {
        settings.alibi_bias = records_.next<float>();
        settings.clip = records_.next<float>();
      }
    }
    if (records_.container() == Container::ggcc) records_.next<int32_t>();  // it comes again
    const bool counted = !layout_->counts_twice || records_.next<int32_t>() == settings.vocabulary;
    if (!counted || settings.vocabulary < 1 || settings.vocabulary > most_tokens ||
        std::min({settings.context, settings.width, settings.heads, settings.layers}) < 1 ||
        std::min({settings.kv_heads, settings.rotary, settings.file_type}) < 0 ||
        settings.width % settings.heads != 0 ||
        !std::isfinite(settings.alibi_bias + settings.clip)) {
      records_.damaged(formatted("its header is not that of a {} model", layout_->name));
    }
  }

  void read_tokens(bool scored) {
    Vocabulary& vocabulary = contents_.vocabulary;
    for (int64_t i = 0; i < contents_.settings.vocabulary; ++i) {
      const std::string_view text = records_.next_text();
      vocabulary.tokens.push_back(layout_->widens_bytes ? narrowed(text) : std::string(text));
      if (scored && std::isnan(vocabulary.scores.emplace_back(records_.next<float>()))) {
        records_.damaged(formatted("the score of token {} is not a number", i));
      }
    }
  }

  void read_merges() {
    const int64_t count = records_.next<uint32_t>();
    if (count > most_tokens) records_.damaged(formatted("it has {} merges", count));
    for (int64_t i = 0; i < 2 * count; ++i) {
      contents_.vocabulary.merges.emplace_back(records_.next_text());
    }
  }

  std::string translate(std::string_view name) const {
    const int64_t layers = contents_.settings.layers;
    if (auto translated = gguf_name(name, layout_->naming, layers)) return std::move(*translated);
    records_.damaged(
        formatted("a {} model of {} layers has no tensor {}", layout_->name, layers, name));
  }

  // A file that is cut between two records has nothing else wrong with it.
  void expect_all(const std::vector<Module>& modules, const std::string& prefix) const {
    for (const Module& module : modules) {
      for (const std::string_view part : {"weight", "bias"}) {
        const std::string name = formatted("{}{}.{}", prefix, module.gguf_name, part);
        if (module.optional || (part == "bias" && !module.biased) || names_.contains(name))
          continue;
        fail(Fault::file, "{} lacks the tensor {}: it is truncated or damaged; download it again",
             records_.path(), name);
      }
    }
  }

  RecordReader records_;
  const Layout* layout_;
  Contents contents_;
  std::set<std::string> names_;
};

Reading begin_reading(const RecordReader& records, const Layout& layout) {
  if (records.container() > layout.last_container) {
    fail(Fault::argument, "{} is {}, which never holds a {} model; check the model type",
         records.path(), records.container_name(), layout.name);
  }
  const bool in_ggml = records.container() == Container::ggml;
  if (layout.scores == Scores::perhaps_not_in_ggml && in_ggml) {
    try {
      return {records, layout, false};
    } catch (const Error&) {
      return {records, layout, true};
    }
  }
  return {records, layout,
          layout.scores == Scores::unless_ggml ? !in_ggml : layout.scores != Scores::never};
}

std::vector<Reading> fitting_readings(const RecordReader& records) {
  std::vector<Reading> readings;
  for (const Layout& layout : layouts()) {
    try {
      readings.push_back(begin_reading(records, layout));
    } catch (const Error&) {
      continue;
    }
  }
  return readings;
}

std::string names_of(const std::vector<Reading>& readings) {
  std::vector<std::string_view> names;
  names.reserve(readings.size());
  for (const Reading& reading : readings) names.push_back(reading.layout().name);
  return join(names, " or ");
}

std::string all_types() {
  std::vector<std::string_view> names;
  for (const Layout& layout : layouts()) names.push_back(layout.name);
  return join(names);
}

Reading reading_as(const RecordReader& records, std::string_view model_type) {
  const Layout* layout = find_layout(model_type);
  if (layout == nullptr) {
    fail(Fault::argument, "no old file has the model type {}; choose from {}",
         json_quote(model_type), all_types());
  }
  try {
    return begin_reading(records, *layout);
  } catch (const Error&) {
    const std::vector<Reading> others = fitting_readings(records);
    if (others.empty()) throw;
    fail(Fault::argument, "{} does not fit the model type {}; it holds a {} model", records.path(),
         layout->name, names_of(others));
  }
}

Reading only_reading(const RecordReader& records) {
  if (records.container() == Container::ggcc) return reading_as(records, "falcon");
  std::vector<Reading> readings = fitting_readings(records);
  if (readings.empty()) {
    fail(Fault::file, "{} is truncated or damaged, or its model type is none of {}", records.path(),
         all_types());
  }
  // Types of one architecture and layout differ only in their markers, which the later one has.
  if (readings.front().layout().architecture == readings.back().layout().architecture) {
    return std::move(readings.back().has_its_markers() ? readings.back() : readings.front());
  }
  const Json config = Json::read_if_present(parent_of(records.path()) + "/config.json");
  const Layout* configured = find_layout(config["model_type"].text_or(""));
  for (Reading& reading : readings) {
    if (&reading.layout() == configured) return std::move(reading);
  }
  fail(Fault::argument,
       "{} does not say which model it holds; give the model type (--model-type, or "
       "model_type= in Python): {}",
       records.path(), names_of(readings));
}

}  // namespace

Contents read_contents(const std::shared_ptr<const MappedFile>& file, std::string_view model_type) {
  const RecordReader records(file);
  return (model_type.empty() ? only_reading(records) : reading_as(records, model_type)).finish();
}

}  // namespace sprat::old
