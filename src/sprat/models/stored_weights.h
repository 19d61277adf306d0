#pragma once

#include <map>
#include <set>
#include <span>

#include "sprat/io/stored_tensor.h"
#include "sprat/models/decoder.h"
#include "sprat/models/family.h"
#include "sprat/models/mix.h"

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
    /// If not null, what the matrices are rounded to.
    const Mix* mix = nullptr;
    /// Checks and counts every tensor, but reads none: matrices are undefined, vectors are zero.
    bool dry_run = false;
    /// If not empty, the matrices, already packed, in the order that a dry run asked for them.
    std::span<const Weight> packed;
    /// Locks the matrices that are packed here in memory.
    bool locked = false;
  };

  /// A tensor, or some of its rows, that a layer asked for.
  struct Request {
    std::string name;
    Rows rows;
    int64_t columns;  ///< 0 for a vector
    const Format* stored;
    Sensitivity sensitivity;
  };

  /// Gives the rows of a matrix as layers see them, to any number of threads.
  struct Matrix {
    const StoredTensor& tensor;
    const TensorNaming& naming;
    Rows rows;
    int64_t columns;
    Buffer upright;  ///< a copy, if the file has the matrix transposed

    const std::byte* row(int64_t index) const;
    /// `scratch` has room for one row.
    void convert_row(int64_t index, const Format& format, float* scratch, std::byte* blocks) const;
    /// Weight::pack() for `count` rows from `first`, which starts a panel.
    void pack(const Format& format, int64_t first, int64_t count, std::byte* panels) const;
    /// Goes through the rows a few megabytes at a time, and releases the file's pages behind it.
    void for_each_slice(FunctionRef<void(int64_t first, int64_t count)> work) const;
    void release() const { tensor.file->release(tensor.bytes); }
  };

  /// `source` names the model in errors. The tensors must outlive this.
  StoredWeights(std::span<const StoredTensor> tensors, TensorNaming naming, std::string source,
                DecoderSpec spec, Options options);

  /// Throws if a tensor is left over, since then the model is not the one described.
  Decoder build_decoder();

  bool has(const std::string& name) const override;
  Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                Sensitivity sensitivity) override;
  Tensor vector(const std::string& name, const Rows& rows) override;

  /// These two read even in a dry run, and are not counted.
  Matrix read_matrix(const std::string& name, const Rows& rows, int64_t columns);
  std::vector<float> read_vector(const std::string& name, const Rows& rows);

  const WeightSummary& summary() const { return summary_; }
  const std::vector<Request>& requests() const { return requests_; }
  const Format& held_format(const Request& request) const;
  const Mix* mix() const { return options_.mix; }
  /// The files that hold the tensors, in the order of their paths.
  std::vector<const MappedFile*> files() const;

 private:
  bool has_own_output();
  void check_all_used() const;
  bool is_transposed(const std::string& name) const {
    return naming_.transposed && name.starts_with("layers.");
  }
  const StoredTensor& take(const std::string& name, const std::vector<int64_t>& shape);
  const StoredTensor& take_matrix(const std::string& name, const Rows& rows, int64_t columns);

  std::map<std::string, const StoredTensor*> tensors_;
  std::set<std::string> unused_;
  TensorNaming naming_;
  std::string source_;
  DecoderSpec spec_;
  Options options_;
  std::vector<Request> requests_;
  size_t packed_taken_ = 0;
  WeightSummary summary_;
};

}  // namespace sprat
