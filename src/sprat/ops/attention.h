// Causal attention over a paged cache, in two steps: store each token's key and value, then read.
// Activations are [tokens, heads * head_size]; query head h uses cache head h / (heads per head).
#pragma once

#include "sprat/ops/kv_layout.h"
#include "sprat/ops/operator.h"
#include "sprat/ops/scoring.h"

namespace sprat::ops {

/// Turns queries and keys by `rotations` (see Rotations), if given, pairing element i of a head
/// with i + pairs. Writes each key and value to its slot of `cache`, and returns the queries.
/// A latent cache takes no values. Without keys, nothing is written and no slots are needed.
struct RotateAndStore final : Operator {
  static constexpr std::string_view id = "rotate_and_store";
  enum Input { queries, keys, values, rotations, slots, cache, input_count };

  explicit RotateAndStore(const KvLayout& of_cache) : layout(of_cache) {}

  KvLayout layout;

  std::string_view name() const override { return id; }
  Settings settings() const override {
    return {static_cast<int>(layout.type), layout.heads, layout.head_size, layout.latent_size};
  }
  bool writes(size_t input) const override { return input == cache; }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;
};

/// softmax(scale * q · K) · V over the positions up to the token's own. `page_table`
/// [sequences, width] lists each sequence's pages in order, and `sequences` gives each token's row
/// of it. Pages behind the window are not read. The optional `sinks` [heads] are one more score for
/// each head, which has no value. With the optional `slopes` [heads], a score falls by its head's
/// slope for each position between the key and the token, after any cap.
struct PagedAttention final : Operator {
  static constexpr std::string_view id = "paged_attention";
  enum Input { queries, positions, sequences, page_table, cache, sinks, slopes, input_count };

  PagedAttention(const KvLayout& of_cache, const Scoring& how) : layout(of_cache), scoring(how) {}

  KvLayout layout;
  Scoring scoring;

  std::string_view name() const override { return id; }
  Settings settings() const override {
    return {
        static_cast<int>(layout.type), layout.heads,         layout.head_size, layout.latent_size,
        setting(scoring.scale),        setting(scoring.cap), scoring.window};
  }
  std::vector<TensorType> infer(Inputs in) const override;
  void reference(Inputs in, Outputs out) const override;

  /// The page that holds a position of a token's sequence. Throws if any index is out of range.
  static int64_t page_of(Inputs in, int64_t token, int64_t position);
};

}  // namespace sprat::ops
