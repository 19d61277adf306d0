#pragma once

#include <map>
#include <set>
#include <span>

#include "sprat/io/stored_tensor.h"
#include "sprat/models/family.h"

namespace sprat {

/// What loading took, or would take.
struct WeightSummary {
  int64_t parameters = 0;
  int64_t bytes = 0;
  /// The bytes of the matrices, by the name of the format that they are held in.
  std::map<std::string_view, int64_t> formats;
  /// The formats of the matrices that were quantised on the way.
  std::set<std::string_view> quantised_from;
};

/// Serves a model's files to its layers, absorbing the container's names and orders.
class StoredWeights final : public WeightSource {
 public:
  struct Options {
    /// If not null, the format that float matrices are rounded to.
    const Format* quantise = nullptr;
    /// Checks and counts every tensor, but reads none: matrices are undefined, vectors are zero.
    bool dry_run = false;
  };

  /// `source` names the model in errors. The tensors must outlive this.
  StoredWeights(std::span<const StoredTensor> tensors, TensorNaming naming, std::string source,
                Options options);

  bool has(const std::string& name) const override;
  Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                Sensitivity sensitivity) override;
  Tensor vector(const std::string& name, const Rows& rows) override;

  /// Whether an output matrix is stored and is more than a copy of the embedding.
  bool has_own_output();

  /// Throws if a tensor was never asked for, since then the model is not the one described.
  void check_all_used() const;

  const WeightSummary& summary() const { return summary_; }

 private:
  std::string stored_name(const std::string& name) const;
  const StoredTensor& take(const std::string& name, const std::vector<int64_t>& shape);
  int64_t stored_row(const Rows& rows, int64_t row) const;
  const Format& held_format(const Format& stored, int64_t columns, Sensitivity sensitivity) const;

  std::map<std::string, const StoredTensor*> tensors_;
  std::set<std::string> unused_;
  TensorNaming naming_;
  std::string source_;
  Options options_;
  WeightSummary summary_;
};

}  // namespace sprat
