#include "sprat/models/arrangement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "sprat/base/strings.h"
#include "sprat/models/four_bit/tensors.h"
#include "sprat/models/gguf_names.h"

namespace sprat {
namespace {

// Modules of one layer whose rows some files hold in one tensor.
struct Fusion {
  const char* whole;
  std::vector<std::pair<const char*, int64_t>> parts;

  int64_t rows() const {
    int64_t total = 0;
    for (const auto& [part, count] : parts) total += count;
    return total;
  }
};

Fusion attention_inputs(const nn::AttentionSpec& spec) {
  const bool gated = spec.gate == nn::AttentionSpec::Gate::beside_queries;
  return {".self_attn.qkv_proj",
          {{".self_attn.q_proj", spec.heads * spec.head_size * (gated ? 2 : 1)},
           {".self_attn.k_proj", spec.kv_heads * spec.head_size},
           {".self_attn.v_proj", spec.kv_heads * spec.head_size}}};
}

Fusion mlp_inputs(const nn::MlpSpec& spec) {
  return {".mlp.gate_up_proj", {{".mlp.gate_proj", spec.hidden}, {".mlp.up_proj", spec.hidden}}};
}

// From the rows of each key head beside those of its queries and values, to all Q, K and V.
IndexMap ungrouping(const nn::AttentionSpec& spec) {
  const int64_t size = spec.head_size;
  const int64_t queries = spec.heads / spec.kv_heads * size;
  const Rows all = spec.kv_heads * (queries + 2 * size);
  const auto part = [&](int64_t first, int64_t count) {
    return all.of_each(queries + 2 * size, first, count);
  };
  const std::array parts = {part(0, queries), part(queries, size), part(queries + size, size)};
  return [parts](int64_t row) {
    size_t i = 0;
    while (row >= parts[i].count()) row -= parts[i++].count();
    return parts[i].stored_row(row);
  };
}

// Moves the elements that RoPE turns together side by side, or back to their two halves.
IndexMap pairing(const nn::AttentionSpec& spec, const RopeSpec& rope, bool undo) {
  return [size = spec.head_size, undo, half = std::ssize(rope.frequencies)](int64_t row) {
    const int64_t i = row % size;
    if (i >= 2 * half) return row;
    return row - i + (undo ? i % half * 2 + i / half : i % 2 * half + i / 2);
  };
}

// In GGUF, consecutive value heads use different key heads. They have `size` rows from `first` on.
IndexMap tiling(const ops::DeltaShape& heads, int64_t first, int64_t size) {
  return [=](int64_t row) {
    if (row < first) return row;
    const int64_t head = (row - first) / size;
    const int64_t original =
        head % heads.key_heads * (heads.value_heads / heads.key_heads) + head / heads.key_heads;
    return row + (original - head) * size;
  };
}

void trace_tiled_heads(FolderOrigin& origin, const ops::DeltaShape& heads) {
  const auto is = [&](const char* part) { return origin.module.ends_with(part); };
  if (is(".in_proj_qkv")) origin.row = tiling(heads, 2 * heads.key_width(), heads.value_size);
  if (is(".in_proj_z")) origin.row = tiling(heads, 0, heads.value_size);
  if (is(".in_proj_a") || is(".in_proj_b")) origin.row = tiling(heads, 0, 1);
  if (is(".linear_attn.out_proj")) origin.column = tiling(heads, 0, heads.value_size);
}

// `order` is what was done to the rows of the whole before it was split.
void trace_fusion(FolderOrigin& origin, const std::string& layer, const Fusion& fusion,
                  const IndexMap& order) {
  for (int64_t first = 0; const auto& [part, rows] : fusion.parts) {
    if (origin.module == layer + part) {
      origin = {layer + fusion.whole, fusion.rows(),
                [order, first, own = origin.row](int64_t row) { return order(first + own(row)); }};
    }
    first += rows;
  }
}

// Rearranges the tensors of one layer.
class LayerArranger {
 public:
  LayerArranger(TensorSet& tensors, size_t index, int64_t width)
      : tensors_(tensors), layer_(layer_name(index)), width_(width) {}

  void split(const Fusion& fusion) {
    for_weight_and_bias(fusion.whole, [&](const std::string& suffix, auto shape) {
      const std::string name = layer_ + fusion.whole + suffix;
      TensorView whole = tensors_.take(name, shape(fusion.rows()));
      whole.role = name;
      for (int64_t first = 0; const auto& [part, rows] : fusion.parts) {
        tensors_.put(layer_ + part + suffix,
                     picked(whole, shape(rows), [first](int64_t row) { return first + row; }));
        first += rows;
      }
    });
  }

  void fuse(const Fusion& fusion) {
    for_weight_and_bias(fusion.parts.front().first, [&](const std::string& suffix, auto shape) {
      std::vector<TensorView> parts;
      parts.reserve(fusion.parts.size());
      for (const auto& [part, rows] : fusion.parts) {
        parts.push_back(tensors_.take(layer_ + part + suffix, shape(rows)));
      }
      TensorView whole = joined(parts, shape(fusion.rows()));
      whole.role = layer_ + fusion.whole + suffix;
      tensors_.put(layer_ + fusion.whole + suffix, whole);
    });
  }

  void ungroup_inputs(const nn::AttentionSpec& spec) {
    reorder_rows(".self_attn.qkv_proj", attention_inputs(spec).rows(), ungrouping(spec));
  }

  void pair_rows(const nn::AttentionSpec& spec, const RopeSpec& rope, bool undo) {
    const IndexMap pick = pairing(spec, rope, undo);
    reorder_rows(".self_attn.q_proj", spec.heads * spec.head_size, pick);
    reorder_rows(".self_attn.k_proj", spec.kv_heads * spec.head_size, pick);
  }

  void arrange_mixer(const nn::AttentionSpec& spec) {
    split(attention_inputs(spec));
    if (!spec.borrows_from) return;
    for (const char* part : {".k_proj", ".v_proj", ".k_norm"}) {
      tensors_.drop(layer_ + ".self_attn" + part);
    }
  }

  // The matrix that expands the latent is applied in two halves, of which one is transposed.
  void arrange_mixer(const nn::LatentAttentionSpec& spec) {
    const std::string name = layer_ + ".self_attn";
    if (!tensors_.has(name + ".kv_b_proj.weight")) return;
    const int64_t head = spec.plain_size + spec.value_size;
    const TensorView whole =
        tensors_.take(name + ".kv_b_proj.weight", {spec.heads * head, spec.latent_size});
    const auto part = [&](int64_t first, int64_t count) {
      const Rows rows = Rows(spec.heads * head).of_each(head, first, count);
      return picked(whole, {spec.heads, count, spec.latent_size},
                    [rows](int64_t row) { return rows.stored_row(row); });
    };
    tensors_.put(name + ".k_b_proj.weight", transposed(part(0, spec.plain_size)));
    tensors_.put(name + ".v_b_proj.weight", part(spec.plain_size, spec.value_size));
  }

  void arrange_mixer(const nn::GatedDeltaSpec& spec) {
    const ops::DeltaShape& heads = spec.heads;
    split({".linear_attn.in_proj_qkv_z",
           {{".linear_attn.in_proj_qkv", heads.input_width()},
            {".linear_attn.in_proj_z", heads.value_width()}}});
    split({".linear_attn.in_proj_b_a",
           {{".linear_attn.in_proj_b", heads.value_heads},
            {".linear_attn.in_proj_a", heads.value_heads}}});
    if (const std::string name = layer_ + ".linear_attn.A_log"; tensors_.has(name)) {
      const TensorView logarithms = tensors_.take(name, {heads.value_heads});
      tensors_.put(layer_ + ".linear_attn.rates",
                   changed(logarithms, logarithms.shape, [](std::vector<float>& values) {
                     for (float& value : values) value = -std::exp(value);
                   }));
    }
  }

  void arrange_mixer(const nn::ShortConvSpec&) {}

  void stack_experts(const nn::ExpertsSpec& spec) {
    const std::string name = layer_ + ".mlp.experts";
    const Sizes inward = {spec.count, spec.expert.hidden, width_};
    const Sizes outward = {spec.count, width_, spec.expert.hidden};
    if (tensors_.has(name + ".gate_up_proj")) {
      const int64_t hidden = spec.expert.hidden;
      const TensorView both =
          tensors_.take(name + ".gate_up_proj", {spec.count, 2 * hidden, width_});
      for (const int64_t first : {int64_t{0}, hidden}) {
        tensors_.put(
            name + (first == 0 ? ".gate_proj.weight" : ".up_proj.weight"),
            picked(both, inward, [=](int64_t row) { return row + row / hidden * hidden + first; }));
      }
    }
    if (tensors_.has(name + ".down_proj")) {
      tensors_.put(name + ".down_proj.weight", tensors_.take(name + ".down_proj", outward));
    }
    stack_singles(name, {"gate_proj", "w1"}, inward);
    stack_singles(name, {"up_proj", "w3"}, inward);
    stack_singles(name, {"down_proj", "w2"}, outward);
  }

  void tile_heads(const nn::GatedDeltaSpec& spec) {
    const ops::DeltaShape heads = spec.heads;
    const auto move = [&](const char* part, const Sizes& shape, int64_t first, int64_t size) {
      const std::string name = layer_ + ".linear_attn." + part;
      tensors_.put(name, picked(tensors_.take(name, shape), shape, tiling(heads, first, size)));
    };
    const int64_t values = 2 * heads.key_width();
    move("in_proj_qkv.weight", {heads.input_width(), width_}, values, heads.value_size);
    move("conv1d.weight", {heads.input_width(), spec.taps}, values, heads.value_size);
    move("in_proj_z.weight", {heads.value_width(), width_}, 0, heads.value_size);
    move("in_proj_a.weight", {heads.value_heads, width_}, 0, 1);
    move("in_proj_b.weight", {heads.value_heads, width_}, 0, 1);
    move("rates", {heads.value_heads}, 0, 1);
    move("dt_bias", {heads.value_heads}, 0, 1);
    const std::string output = layer_ + ".linear_attn.out_proj.weight";
    tensors_.put(output, with_columns_picked(tensors_.take(output, {width_, heads.value_width()}),
                                             tiling(heads, 0, heads.value_size)));
  }

 private:
  // Calls `visit(suffix, shape)` for those that are there; `shape(rows)` is what theirs should be.
  template <class Visit>
  void for_weight_and_bias(const char* module, Visit visit) {
    for (const bool bias : {false, true}) {
      const std::string suffix = bias ? ".bias" : ".weight";
      if (!tensors_.has(layer_ + module + suffix)) continue;
      visit(suffix, [&](int64_t rows) { return bias ? Sizes{rows} : Sizes{rows, width_}; });
    }
  }

  void reorder_rows(const char* module, int64_t rows, const IndexMap& pick) {
    for_weight_and_bias(module, [&](const std::string& suffix, auto shape) {
      const std::string name = layer_ + module + suffix;
      tensors_.put(name, picked(tensors_.take(name, shape(rows)), shape(rows), pick));
    });
  }

  void stack_singles(const std::string& experts, std::initializer_list<const char*> spellings,
                     const Sizes& shape) {
    for (const char* spelling : spellings) {
      const auto name = [&](size_t i) {
        return formatted("{}.{}.{}.weight", experts, i, spelling);
      };
      if (!tensors_.has(name(0))) continue;
      std::vector<TensorView> parts;
      while (std::ssize(parts) < shape[0]) {
        parts.push_back(tensors_.take(name(parts.size()), {shape[1], shape[2]}));
      }
      tensors_.put(formatted("{}.{}.weight", experts, *spellings.begin()), joined(parts, shape));
    }
  }

  TensorSet& tensors_;
  std::string layer_;
  int64_t width_;
};

TensorSet folder_tensors(std::span<const StoredTensor> stored, TensorNaming naming,
                         const std::string& source) {
  // A checkpoint of the decoder alone has no prefix.
  for (const std::string_view prefix :
       {wrapped_decoder_prefixes[0], wrapped_decoder_prefixes[1], naming.prefix, {}}) {
    const auto inside = [&](const StoredTensor& tensor) { return tensor.name.starts_with(prefix); };
    if (std::ranges::none_of(stored, inside)) continue;
    naming.prefix = prefix;
    break;
  }
  TensorSet tensors(stored, naming, source);
  tensors.rename_stored("language_model.lm_head.", "lm_head.");
  tensors.rename_stored("model.mtp.", "mtp.");
  const bool multimodal = naming.prefix.find("language_model") != std::string_view::npos;
  tensors.drop_stored([&](std::string_view name) {
    const bool for_text =
        name.starts_with(naming.prefix) || name.starts_with("lm_head.") || name.starts_with("mtp.");
    return (multimodal && !for_text) || name.ends_with(".rotary_emb.inv_freq");
  });
  return tensors;
}

// As in transformers, an output matrix that differs from the embedding wins over the setting.
bool drop_copied_output(TensorSet& tensors) {
  const TensorView* output = tensors.find("lm_head.weight");
  const TensorView* embedding = tensors.find("embed_tokens.weight");
  if (output == nullptr || embedding == nullptr) return true;
  const StoredTensor& a = *output->sources.front();
  const StoredTensor& b = *embedding->sources.front();
  const bool copy =
      a.type == b.type && a.shape == b.shape &&
      (a.bytes.empty() || std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0);
  if (!a.bytes.empty()) output->release();
  if (copy) tensors.drop("lm_head.weight");
  return copy;
}

}  // namespace

TensorSet arrange_for_layers(std::span<const StoredTensor> stored, const Config& config,
                             bool from_gguf, const std::string& source, DecoderSpec& spec) {
  const Family& family = find_family(config);
  TensorSet tensors = from_gguf ? gguf_tensors(stored, family, source)
                                : folder_tensors(stored, family.folder.naming, source);
  combine_four_bit_tensors(tensors, config);
  if (!from_gguf && family.folder.arrange != nullptr) family.folder.arrange(tensors, spec, config);

  const size_t count = spec.layers.size();
  if (!tensors.has(layer_name(count) + ".draft.fc.weight")) spec.draft_layer.reset();
  const std::vector<LayerSpec> layers = spec.all_layers();
  for (size_t i = layers.size(); i < count + spec.extra_layers; ++i) tensors.drop(layer_name(i));
  spec.tied = spec.tied && drop_copied_output(tensors);

  for (size_t i = 0; const LayerSpec& layer : layers) {
    LayerArranger arranger(tensors, i++, spec.width);
    if (!from_gguf && family.folder.groups_inputs) arranger.ungroup_inputs(*layer.attention());
    std::visit([&](const auto& mixer) { arranger.arrange_mixer(mixer); }, layer.mixer);
    if (from_gguf ? family.gguf.pairs_rows : family.folder.pairs_rows) {
      arranger.pair_rows(*layer.attention(), spec.ropes.front(), true);
    }
    if (layer.mlp() != nullptr) arranger.split(mlp_inputs(*layer.mlp()));
    if (layer.experts() != nullptr) arranger.stack_experts(*layer.experts());
  }
  return tensors;
}

void arrange_for_gguf(TensorSet& tensors, const Family& family, const DecoderSpec& spec) {
  for (size_t i = 0; const LayerSpec& layer : spec.all_layers()) {
    LayerArranger arranger(tensors, i++, spec.width);
    if (family.gguf.pairs_rows) arranger.pair_rows(*layer.attention(), spec.ropes.front(), false);
    if (family.gguf.fuses_inputs) {
      arranger.fuse(attention_inputs(*layer.attention()));
      if (layer.mlp()->gated) arranger.fuse(mlp_inputs(*layer.mlp()));
    }
    const auto* delta = std::get_if<nn::GatedDeltaSpec>(&layer.mixer);
    if (delta != nullptr && !delta->heads.tiled) arranger.tile_heads(*delta);
  }
}

FolderOrigin folder_origin(const std::string& module, int64_t rows, const Family& family,
                           const DecoderSpec& spec) {
  FolderOrigin origin = {module, rows};
  const std::optional<size_t> index = layer_index(module);
  if (!index) return origin;
  const LayerSpec& layer = spec.layers.at(*index);
  const FolderDialect& folder = family.folder;

  const auto* delta = std::get_if<nn::GatedDeltaSpec>(&layer.mixer);
  if (delta != nullptr && delta->heads.tiled) trace_tiled_heads(origin, delta->heads);
  if (folder.pairs_rows && (module.ends_with(".q_proj") || module.ends_with(".k_proj"))) {
    origin.row = pairing(*layer.attention(), spec.ropes.front(), true);
  }
  if (!folder.fuses_inputs) return origin;
  const IndexMap unchanged = std::identity();
  trace_fusion(origin, layer_name(*index), attention_inputs(*layer.attention()),
               folder.groups_inputs ? ungrouping(*layer.attention()) : unchanged);
  if (layer.mlp()->gated) {
    trace_fusion(origin, layer_name(*index), mlp_inputs(*layer.mlp()), unchanged);
  }
  return origin;
}

}  // namespace sprat
