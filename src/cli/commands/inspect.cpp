#include "cli/encoder_arguments.h"
#include "cli/locate.h"
#include "cli/model_arguments.h"
#include "cli/terminal.h"
#include "sprat/api/finite.h"
#include "sprat/base/error.h"
#include "sprat/generate/sampling.h"
#include "sprat/io/dense_files.h"
#include "sprat/models/inspection.h"
#include "sprat/runtime/predictor.h"

namespace sprat::cli {
namespace {

// One fact, as people and as programs read it. A fact that is not known has no text.
struct Fact {
  std::string_view label;
  std::string_view key;
  std::string text = "";
  std::string json = "null";
};

Fact count_fact(std::string_view label, std::string_view key, std::optional<int64_t> value) {
  if (!value) return {label, key};
  return {label, key, std::to_string(*value), std::to_string(*value)};
}

Fact formats_fact(const Inspection& model) {
  std::vector<std::string> texts;
  std::vector<std::string> members;
  for (const auto& [type, tensors] : model.stored_types) {
    texts.push_back(formatted("{} ({})", type, counted(tensors, "tensor")));
    members.push_back(formatted("{}: {}", json_quote(type), tensors));
  }
  return {"Formats", "formats", join(texts), "{" + join(members) + "}"};
}

Fact widened_fact(const Inspection& model) {
  std::vector<std::string> texts;
  std::vector<std::string> members;
  for (const auto& [type, bits] : model.widened_types) {
    texts.push_back(formatted("{} from {:.2f} to {:.2f} bits a weight", type, bits.stored_bits,
                              bits.held_bits));
    members.push_back(formatted(R"({}: {{"stored_bits": {}, "held_bits": {}}})", json_quote(type),
                                bits.stored_bits, bits.held_bits));
  }
  return {"Widened", "widened", join(texts), "{" + join(members) + "}"};
}

Fact heads_fact(int64_t heads, int64_t kv_heads, int64_t head_size) {
  return {
      "Attention", "attention",
      formatted("{} heads of {}, {} for keys and values", heads, head_size, kv_heads),
      formatted(R"({{"heads": {}, "kv_heads": {}, "head_size": {}}})", heads, kv_heads, head_size)};
}

Fact attention_fact(const Inspection& model) {
  if (model.encoder) {
    const EncoderSpec& spec = model.encoder->spec;
    return heads_fact(spec.heads, spec.heads, spec.width / spec.heads);
  }
  const auto* spec = model.spec ? model.spec->find_mixer<nn::AttentionSpec>() : nullptr;
  return spec ? heads_fact(spec->heads, spec->kv_heads, spec->head_size) : Fact{"", "attention"};
}

Fact encoder_fact(const Inspection& model) {
  if (!model.encoder) return {"", "encoder"};
  const auto& [spec, settings] = *model.encoder;
  if (spec.labels != 0) {
    return {"Encoder", "encoder",
            spec.labels == 1 ? "a score for a pair of texts, for 'sprat rerank'"
                             : formatted("a classifier with {} labels", spec.labels),
            formatted(R"({{"labels": {}}})", spec.labels)};
  }
  std::vector<std::string> poolings;
  poolings.reserve(settings.poolings.size());
  for (const Pooling pooling : settings.poolings) poolings.push_back(json_quote(name_of(pooling)));
  return {"Encoder", "encoder", embedding_summary(settings) + ", for 'sprat embed'",
          formatted(R"({{"labels": 0, "dimensions": {}, "pooling": [{}], "normalised": {}}})",
                    settings.dimensions, join(poolings), settings.normalises)};
}

std::string mixer_name(const LayerSpec& layer) {
  constexpr const char* names[] = {"full attention", "latent attention", "gated delta rule",
                                   "short convolution"};
  static_assert(std::size(names) == std::variant_size_v<decltype(layer.mixer)>);
  const int64_t window = layer.attention() ? layer.attention()->scoring.window : 0;
  return window != 0 ? formatted("attention in a window of {}", window)
                     : names[layer.mixer.index()];
}

Fact mixers_fact(const Inspection& model) {
  if (!model.spec) return {"", "mixers"};
  std::map<std::string, int> layers;
  for (const LayerSpec& layer : model.spec->layers) ++layers[mixer_name(layer)];
  std::vector<std::string> texts;
  std::vector<std::string> members;
  for (const auto& [name, count] : layers) {
    texts.push_back(formatted("{} ({})", name, counted(count, "layer")));
    members.push_back(formatted("{}: {}", json_quote(name), count));
  }
  return {"Mixers", "mixers", join(texts), "{" + join(members) + "}"};
}

Fact experts_fact(const Inspection& model) {
  const nn::ExpertsSpec* spec = model.spec ? model.spec->find_experts() : nullptr;
  if (spec == nullptr) return {"", "experts"};
  return {"Experts", "experts",
          formatted("{} of {} for each token", spec->routing.chosen, spec->count),
          formatted(R"({{"count": {}, "chosen": {}}})", spec->count, spec->routing.chosen)};
}

Fact rope_fact(const Inspection& model) {
  if (!model.spec || model.spec->ropes.empty()) return {"RoPE", "rope", model.spec ? "none" : ""};
  const RopeSpec& rope = model.spec->ropes.front();
  return {"RoPE", "rope", formatted("{}, theta {}", rope.type, rope.theta),
          formatted(R"({{"type": {}, "theta": {}}})", json_quote(rope.type), rope.theta)};
}

Fact end_tokens_fact(const Inspection& model) {
  std::vector<std::string> texts;
  std::vector<Token> ids;
  for (const auto& [id, name] : model.end_tokens) {
    texts.push_back(formatted("{} {}", id, name));
    ids.push_back(id);
  }
  return {"End tokens", "end_tokens", join(texts), "[" + join(ids) + "]"};
}

Fact memory_fact(const Inspection& model) {
  if (!model.weights) return {"", "memory"};
  if (model.encoder) {
    return {"Memory", "memory",
            formatted("{} of weights in {}; the tables of embeddings stay in their file",
                      human_bytes(model.weights->bytes), format_names(model.weights->formats)),
            formatted(R"({{"weights": {}, "cache_per_token": 0, "full_cache": 0}})",
                      model.weights->bytes)};
  }
  const auto cache = [&](int64_t length) {
    return model.spec->cache_bytes(model.spec->cache_type, length);
  };
  const int64_t per_token = cache(1) - cache(0);
  const int64_t full = cache(model.spec->context);
  return {"Memory", "memory",
          formatted("{} of weights in {}, and {} of cache a token ({} when full)",
                    human_bytes(model.weights->bytes), format_names(model.weights->formats),
                    human_bytes(per_token), human_bytes(full)),
          formatted(R"({{"weights": {}, "cache_per_token": {}, "full_cache": {}}})",
                    model.weights->bytes, per_token, full)};
}

Fact unsupported_fact(const Inspection& model) {
  std::vector<std::string> texts;
  std::vector<std::string> items;
  for (const std::string& problem : model.unsupported) {
    texts.push_back(printable(problem));
    items.push_back(json_quote(problem));
  }
  return {"Unsupported", "unsupported",
          texts.empty() ? "nothing" : join(texts, formatted("\n{:15}", "")),
          "[" + join(items) + "]"};
}

std::vector<Fact> facts_of(const Checkpoint& checkpoint, const Inspection& model) {
  const ModelLocation& location = checkpoint.location();
  std::optional<int64_t> layers, width, vocabulary, context;
  if (const auto& spec = model.spec) {
    std::tie(layers, width, vocabulary, context) =
        std::tuple(std::ssize(spec->layers), spec->width, spec->vocabulary, spec->context);
  } else if (const auto& encoder = model.encoder) {
    std::tie(layers, width, vocabulary, context) =
        std::tuple(encoder->spec.layers, encoder->spec.width, encoder->spec.vocabulary,
                   encoder->settings.limit);
  }
  const bool drafts = model.weights && model.spec && model.spec->draft_layer;
  const bool slides = model.spec && model.spec->slides_context;
  const char* chats = model.has_chat_template ? "yes" : "no";
  const std::string container = location.is_gguf ? checkpoint.gguf()->container() : "safetensors";
  return {
      {"Model", "model", location.name, json_quote(location.name)},
      {"Container", "container", container, json_quote(container)},
      {"Architecture", "architecture", model.architecture, json_quote(model.architecture)},
      {"Parameters", "parameters", model.parameters > 0 ? parameter_count(model.parameters) : "",
       std::to_string(model.parameters)},
      formats_fact(model),
      widened_fact(model),
      count_fact("Layers", "layers", layers),
      count_fact("Width", "width", width),
      mixers_fact(model),
      attention_fact(model),
      experts_fact(model),
      count_fact("Vocabulary", "vocabulary", vocabulary),
      count_fact("Context", "context", context),
      {"Window", "slides_context", slides ? "slides, so a text may outgrow the context" : "",
       formatted("{}", slides)},
      rope_fact(model),
      encoder_fact(model),
      {"Draft head", "draft_head", drafts ? "yes" : "", formatted("{}", drafts)},
      end_tokens_fact(model),
      {"Chat template", "chat_template", model.encoder ? "" : chats,
       formatted("{}", model.has_chat_template)},
      memory_fact(model),
      unsupported_fact(model),
  };
}

std::vector<Fact> dense_facts(const std::string& path) {
  const nn::DenseNetwork network = nn::DenseNetwork::load(path);
  Inspection model;
  try {
    nn::expect_finite(network, path);
  } catch (const Error& error) {
    model.unsupported.emplace_back(error.what());
  }
  const std::string container = dense_container(path);
  const std::vector<int64_t> widths = network.widths();
  return {
      {"Model", "model", path, json_quote(path)},
      {"Container", "container", container, json_quote(container)},
      {"Architecture", "architecture", "dense_network, for 'sprat predict'", R"("dense_network")"},
      count_fact("Parameters", "parameters", count_parameters(network)),
      count_fact("Layers", "layers", std::ssize(network.layers())),
      count_fact("Inputs", "inputs", widths.front()),
      count_fact("Outputs", "outputs", widths.back()),
      {"Widths", "widths", join(widths), "[" + join(widths) + "]"},
      {"Activations", "activations", join(network.activations()),
       "[\"" + join(network.activations(), "\", \"") + "\"]"},
      unsupported_fact(model),
  };
}

class InspectCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "inspect",
            .summary = "Describe a model and say whether it can run, without its weights",
            .options = {model_option(&model_),
                        model_type_option(&model_type_),
                        {"--json", &json_, "Print the description as JSON"}},
            .examples = {"sprat inspect smollm2:1.7b", "sprat inspect model.gguf --json"}};
  }

  void run() override {
    std::vector<std::string> lines;
    for (const Fact& fact : is_dense_network(*model_) ? dense_facts(*model_) : model_facts()) {
      if (json_) {
        lines.push_back(formatted(R"("{}": {})", fact.key, fact.json));
      } else if (!fact.text.empty()) {
        lines.push_back(styled(formatted("{:15}", fact.label), Style::bold, Stream::output) +
                        printable(fact.text, fact.key == "unsupported" ? "\n" : ""));
      }
    }
    print(json_ ? "{" + join(lines) + "}\n" : join(lines, "\n") + "\n");
  }

 private:
  std::vector<Fact> model_facts() const {
    const Checkpoint checkpoint(locate_model(*model_, Needs::description, model_type_));
    Inspection model = inspect(checkpoint, find_mix("q8_0"));
    try {
      default_sampling(checkpoint.generation_config());
    } catch (const Error& error) {
      model.unsupported.emplace_back(error.what());
    }
    return facts_of(checkpoint, model);
  }

  std::optional<std::string> model_;
  std::optional<std::string> model_type_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace sprat::cli
