#pragma once

#include <map>
#include <set>
#include <span>

#include "sprat/models/adapter.h"
#include "sprat/models/decoder.h"
#include "sprat/models/mix.h"
#include "sprat/models/tensor_set.h"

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

/// The bytes that the weights take on either side.
struct WeightShares {
  int64_t cpu = 0;
  int64_t gpu = 0;
};

/// Serves a model's tensors to its layers, and keeps account of what they took.
class StoredWeights final : public WeightSource {
 public:
  struct Options {
    /// If not null, what float matrices are rounded to.
    const Mix* mix = nullptr;
    /// Checks and counts every tensor, but reads none: matrices are undefined, vectors are zero.
    bool dry_run = false;
    /// If not empty, the matrices, already packed, in the order that a dry run asked for them.
    std::span<const Weight> packed;
    /// Locks the matrices that are packed here in memory.
    bool locked = false;
    /// A dry run leaves this as it is.
    Placement placement;
  };

  /// A tensor, or some of its rows, that a layer asked for.
  struct Request {
    std::string name;
    Rows rows;
    TensorView whole;
    Sensitivity sensitivity;
    /// What it is packed in. Null for a vector, and for a matrix that stays in its file.
    const Format* held = nullptr;
    /// Whether it is packed from `whole.sorted`.
    bool sorted = false;

    /// What it takes in memory. On a GPU, so does a matrix that could stay in its file.
    int64_t bytes = 0;

    /// That is, unless it goes to a GPU.
    bool stays_in_file() const { return sensitivity == Sensitivity::lookup && whole.is_plain; }
    const TensorView& source() const { return sorted ? whole.sorted->view : whole; }
    TensorView wanted() const;
  };

  StoredWeights(TensorSet tensors, DecoderSpec spec, Options options);

  /// Layers that are built from now on get their pairs, and the accounts include them. They must
  /// outlive this.
  void add_adapters(std::span<const Adapter> adapters);

  /// Throws if a tensor is left over, since then the model is not the one described.
  void expect_all_used() const;
  /// Ends with that check.
  Decoder build_decoder();

  bool has(const std::string& name) const override { return tensors_.has(name); }
  Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                Sensitivity sensitivity) override;
  SortedMatrix sorted_matrix(const std::string& name, const Rows& rows, int64_t columns,
                             Sensitivity sensitivity) override;
  Tensor vector(const std::string& name, const Rows& rows) override;
  int64_t adapter_count() const override { return std::ssize(adapters_); }
  std::vector<LoraPair> lora_pairs(const std::string& module, const Rows& rows,
                                   int64_t columns) override;

  const DecoderSpec& spec() const { return spec_; }
  const WeightSummary& summary() const { return summary_; }
  /// Of what has been asked for so far, had it been placed so.
  WeightShares shares(const Placement& placement) const;
  const std::vector<Request>& requests() const { return requests_; }
  const std::vector<AdaptableMatrix>& adaptable() const { return adaptable_; }
  /// What errors call the model.
  const std::string& source() const { return tensors_.source(); }
  const Mix* mix() const { return options_.mix; }
  /// The files that hold the tensors, in the order of their paths.
  std::vector<const MappedFile*> files() const;

 private:
  Request& record(const std::string& name, const Rows& rows, const Sizes& shape,
                  Sensitivity sensitivity);
  Request& record_matrix(const std::string& name, const Rows& rows, int64_t columns,
                         Sensitivity sensitivity);
  const Format& format_to_hold(const Request& request) const;
  Weight hold(Request& request);
  Weight pack(const Request& request, const Format& held, Device& device);

  TensorSet tensors_;
  DecoderSpec spec_;
  Options options_;
  std::set<std::string> unused_;
  std::vector<Request> requests_;
  std::vector<AdaptableMatrix> adaptable_;
  std::span<const Adapter> adapters_;
  size_t packed_taken_ = 0;
  WeightSummary summary_;
  /// The last order of columns that was asked for, on the host and where its matrix lies.
  std::vector<int32_t> last_order_;
  Tensor last_order_tensor_;
  /// Where one matrix after another is packed on its way to a GPU.
  Buffer staging_;
  int64_t staging_bytes_ = 0;
};

}  // namespace sprat
