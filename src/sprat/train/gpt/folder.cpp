#include "sprat/train/gpt/folder.h"

#include <cmath>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/sprat.h"

namespace sprat::train {
namespace {

// GPT-2 stores a layer's matrices as [in, out], and its queries, keys and values as one.
StateDict gpt2_tensors(const Gpt& model) {
  StateDict all = {{"transformer.wte.weight", model.embedding.weight},
                   {"transformer.wpe.weight", model.positions.weight}};
  const auto add = [&](const std::string& name, const Tensor& weight, const Tensor& bias) {
    all["transformer." + name + ".weight"] = weight.transpose(0, -1);
    all["transformer." + name + ".bias"] = bias;
  };
  for (int index = 0; const GptBlock& block : model.blocks) {
    const std::string layer = formatted("h.{}.", index++);
    add(layer + "ln_1", block.attention_norm.weight, block.attention_norm.bias);
    add(layer + "attn.c_attn", cat({block.query.weight, block.key.weight, block.value.weight}),
        cat({block.query.bias, block.key.bias, block.value.bias}));
    add(layer + "attn.c_proj", block.out.weight, block.out.bias);
    add(layer + "ln_2", block.mlp_norm.weight, block.mlp_norm.bias);
    add(layer + "mlp.c_fc", block.up.weight, block.up.bias);
    add(layer + "mlp.c_proj", block.down.weight, block.down.bias);
  }
  add("ln_f", model.norm.weight, model.norm.bias);
  return all;
}

std::string gpt2_config(const Gpt& model, Token end_token, DType type) {
  const GptShape& shape = model.shape;
  return formatted(R"({{
  "architectures": ["GPT2LMHeadModel"],
  "model_type": "gpt2",
  "n_layer": {0},
  "n_head": {1},
  "n_embd": {2},
  "n_positions": {3},
  "n_ctx": {3},
  "vocab_size": {4},
  "activation_function": "gelu_new",
  "layer_norm_epsilon": {5},
  "attn_pdrop": 0.0,
  "embd_pdrop": {6:f},
  "resid_pdrop": {6:f},
  "bos_token_id": {7},
  "eos_token_id": {7},
  "tie_word_embeddings": true,
  "dtype": "{8}"
}}
)",
                   shape.layers, shape.heads, shape.width, shape.context, shape.vocabulary,
                   model.norm.eps, shape.dropout, end_token,
                   type == DType::f32   ? "float32"
                   : type == DType::f16 ? "float16"
                                        : "bfloat16");
}

}  // namespace

void save_gpt2_folder(const Gpt& model, const Corpus& corpus, DType type,
                      const std::filesystem::path& folder) {
  const NoGrad paused;
  StateDict tensors = gpt2_tensors(model);
  for (auto& [name, tensor] : tensors) {
    tensor = tensor.to("cpu").to(type).clone();
    if (std::isfinite(abs(tensor).max().item())) continue;
    fail(Fault::argument, "{} is too large for {}; leave out --save-as", name, name_of(type));
  }
  write_safetensors(folder / "model.safetensors", tensors, {{"format", "pt"}});
  write_atomically(folder / "tokenizer.json", corpus.tokenizer.json);
  write_atomically(folder / "tokenizer_config.json", corpus.tokenizer.config);
  // Last, since it is what makes a folder a model.
  write_atomically(folder / "config.json", gpt2_config(model, corpus.end_token, type));
}

}  // namespace sprat::train
