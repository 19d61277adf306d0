#include "sprat/io/old/layouts.h"

#include <algorithm>

#include "sprat/base/strings.h"

namespace sprat::old {
namespace {

using S = Settings;
using Method = Vocabulary::Method;

constexpr bool biased = true;
constexpr bool optional = true;

Layout gpt2() {
  return {.name = "gpt2",
          .architecture = "gpt2",
          .fields = {&S::vocabulary, &S::context, &S::width, &S::heads, &S::layers, &S::file_type},
          .counts_twice = true,
          .vocabulary = {.pre_tokenizer = "gpt-2"},
          .naming = {.outer = {{"model/wte", "token_embd"},
                               {"model/wpe", "position_embd"},
                               {"model/ln_f", "output_norm", biased},
                               {"model/lm_head", "output", !biased, optional}},
                     .layer = "model/h",
                     .inner = {{"ln_1", "attn_norm", biased},
                               {"attn/c_attn", "attn_qkv", biased},
                               {"attn/c_proj", "attn_output", biased},
                               {"ln_2", "ffn_norm", biased},
                               {"mlp/c_fc", "ffn_up", biased},
                               {"mlp/c_proj", "ffn_down", biased}},
                     .separator = '/',
                     .terse = true}};
}

Layout starcoder() {
  Layout layout = gpt2();
  layout.name = layout.architecture = "starcoder";
  layout.alias = "gpt_bigcode";
  layout.vocabulary = {
      .markers = {"<|system|>", "<|user|>", "<|assistant|>", "<|end|>", "<|end_of_turn|>",
                  "<fim-prefix>", "<fim-middle>", "<fim-suffix>", "<fim-pad>"},
      .turn_end = "<|end|>",
      .pre_tokenizer = "starcoder"};
  return layout;
}

Layout gptj() {
  return {.name = "gptj",
          .architecture = "gptj",
          .fields = {&S::vocabulary, &S::context, &S::width, &S::heads, &S::layers, &S::rotary,
                     &S::file_type},
          .counts_twice = true,
          .vocabulary = {.pre_tokenizer = "gpt-2"},
          .naming = {.outer = {{"transformer.wte", "token_embd"},
                               {"transformer.ln_f", "output_norm", biased},
                               {"lm_head", "output", biased}},
                     .layer = "transformer.h.",
                     .inner = {{"ln_1", "attn_norm", biased},
                               {"attn.q_proj", "attn_q"},
                               {"attn.k_proj", "attn_k"},
                               {"attn.v_proj", "attn_v"},
                               {"attn.out_proj", "attn_output"},
                               {"mlp.fc_in", "ffn_up", biased},
                               {"mlp.fc_out", "ffn_down", biased}}}};
}

Layout gpt_neox() {
  return {.name = "gpt_neox",
          .architecture = "gptneox",
          .fields = {&S::vocabulary, &S::context, &S::width, &S::heads, &S::layers, &S::rotary,
                     &S::parallel, &S::file_type},
          .vocabulary = {.pre_tokenizer = "gpt-2"},
          .naming = {.outer = {{"gpt_neox.embed_in", "token_embd"},
                               {"gpt_neox.final_layer_norm", "output_norm", biased},
                               {"embed_out", "output"}},
                     .layer = "gpt_neox.layers.",
                     .inner = {{"input_layernorm", "attn_norm", biased},
                               {"attention.query_key_value", "attn_qkv", biased},
                               {"attention.dense", "attn_output", biased},
                               {"post_attention_layernorm", "ffn_norm", biased},
                               {"mlp.dense_h_to_4h", "ffn_up", biased},
                               {"mlp.dense_4h_to_h", "ffn_down", biased}}}};
}

Layout dolly() {
  Layout layout = gpt_neox();
  layout.name = "dolly-v2";
  layout.vocabulary.markers = {"### Instruction:", "### Response:", "### End"};
  layout.vocabulary.turn_end = "### End";
  return layout;
}

Layout mpt() {
  return {.name = "mpt",
          .architecture = "mpt",
          .fields = {&S::width, &S::context, &S::heads, &S::layers, &S::vocabulary, nullptr,
                     &S::file_type},
          .widens_bytes = true,
          .vocabulary = {.pre_tokenizer = "mpt"},
          .naming = {
              .outer = {{"transformer.wte", "token_embd"}, {"transformer.norm_f", "output_norm"}},
              .layer = "transformer.blocks.",
              .inner = {{"norm_1", "attn_norm"},
                        {"attn.Wqkv", "attn_qkv"},
                        {"attn.out_proj", "attn_output"},
                        {"norm_2", "ffn_norm"},
                        {"ffn.up_proj", "ffn_up"},
                        {"ffn.down_proj", "ffn_down"}}}};
}

Layout replit() {
  return {.name = "replit",
          .architecture = "mpt",
          .fields = {&S::width, &S::context, &S::heads, &S::layers, &S::vocabulary, &S::file_type},
          .scores = Scores::always,
          .vocabulary = {.method = Method::unigram},
          .naming = mpt().naming};
}

// A file cannot tell Llama 1 from Llama 2, so it is given the longer context.
Layout llama() {
  return {.name = "llama",
          .architecture = "llama",
          .last_container = Container::ggjt,
          .fields = {&S::vocabulary, &S::width, &S::unused, &S::heads, &S::layers, &S::unused,
                     &S::file_type},
          .context = 4096,
          .scores = Scores::perhaps_not_in_ggml,
          .vocabulary = {.method = Method::scored_merges},
          .naming = {.outer = {{"tok_embeddings", "token_embd"},
                               {"norm", "output_norm"},
                               {"output", "output"}},
                     .layer = "layers.",
                     .inner = {{"attention_norm", "attn_norm"},
                               {"attention.wq", "attn_q"},
                               {"attention.wk", "attn_k"},
                               {"attention.wv", "attn_v"},
                               {"attention.wo", "attn_output"},
                               {"ffn_norm", "ffn_norm"},
                               {"feed_forward.w1", "ffn_gate"},
                               {"feed_forward.w2", "ffn_down"},
                               {"feed_forward.w3", "ffn_up"}}}};
}

// The 7B model has the first of the three norms, and the 40B one the others.
Layout falcon() {
  return {.name = "falcon",
          .architecture = "falcon",
          .last_container = Container::ggcc,
          .fields = {&S::vocabulary, &S::width, &S::heads, &S::kv_heads, &S::layers, &S::unused,
                     &S::file_type},
          .context = 2048,
          .scores = Scores::unless_ggml,
          .vocabulary = {.method = Method::ranked_merges, .pre_tokenizer = "falcon"},
          .naming = {.outer = {{"transformer.word_embeddings", "token_embd"},
                               {"transformer.ln_f", "output_norm", biased},
                               {"lm_head", "output"}},
                     .layer = "transformer.h.",
                     .inner = {{"input_layernorm", "attn_norm", biased},
                               {"ln_mlp", "attn_norm", biased},
                               {"ln_attn", "attn_norm_2", biased, optional},
                               {"self_attention.query_key_value", "attn_qkv"},
                               {"self_attention.dense", "attn_output"},
                               {"mlp.dense_h_to_4h", "ffn_up"},
                               {"mlp.dense_4h_to_h", "ffn_down"}}}};
}

std::string letters_and_digits(std::string_view text) {
  std::string kept = lower_case(text);
  std::erase_if(kept, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  return kept;
}

}  // namespace

std::span<const Layout> layouts() {
  static const Layout all[] = {gpt2(), starcoder(), gptj(),  gpt_neox(), dolly(),
                               mpt(),  replit(),    llama(), falcon()};
  return all;
}

const Layout* find_layout(std::string_view model_type) {
  const std::string wanted = letters_and_digits(model_type);
  const auto found = std::ranges::find_if(layouts(), [&](const Layout& layout) {
    return wanted == letters_and_digits(layout.name) || wanted == letters_and_digits(layout.alias);
  });
  return wanted.empty() || found == layouts().end() ? nullptr : &*found;
}

}  // namespace sprat::old
