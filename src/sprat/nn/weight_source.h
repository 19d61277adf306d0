#pragma once

#include <string>
#include <vector>

#include "sprat/tensor/tensor.h"
#include "sprat/tensor/weight.h"

namespace sprat {

/// How a matrix is used, for a source that may round it as it loads.
enum class Sensitivity {
  normal,
  exact,   ///< kept as stored
  lookup,  ///< so large, and read so seldom, that the CPU may leave it in its file
};

/// The rows that a layer wants of a stored tensor of `total`: of every `period` rows, the `run`
/// that begin at `first`. The elements of a vector count as rows.
struct Rows {
  Rows(int64_t all) : total(all), period(all), run(all) {}

  /// All the rows of a stack of matrices, or of vectors.
  static Rows stacked(int64_t count, int64_t each) {
    Rows rows = count * each;
    rows.stack = count;
    return rows;
  }

  Rows part(int64_t from, int64_t count) const { return of_each(total, from, count); }

  Rows of_each(int64_t every, int64_t from, int64_t count) const {
    Rows rows = *this;
    rows.period = every;
    rows.first = from;
    rows.run = count;
    return rows;
  }

  int64_t count() const { return total / period * run; }

  int64_t stored_row(int64_t row) const {
    const int64_t within = row % run;
    const int64_t half = run / 2;
    return row / run * period + first + (paired ? within % half * 2 + within / half : within);
  }

  int64_t total;
  int64_t period;
  int64_t run;
  int64_t first = 0;
  /// If not 0, the tensor has one more dimension, of this size.
  int64_t stack = 0;
  /// Each run is stored as RoPE's pairs side by side, and is wanted as their two halves.
  bool paired = false;

  bool operator==(const Rows&) const = default;
};

struct SortedMatrix {
  Weight weight;
  /// i32: the input that each column meets, for each matrix of a stack in turn. Undefined if the
  /// columns are in their own order. Equal orders that are asked for in a row are one tensor.
  Tensor order;
};

/// An adapter's change to a matrix: scale * B · A, for f32 A [rank, in] and B [out, rank].
struct LoraPair {
  Tensor a;
  Tensor b;
  float scale = 1;
};

/// Where layers get their parameters. Names are mostly those of Hugging Face's Llama without
/// "model.", whatever the file calls them. Asking for a tensor that is absent or of another shape
/// throws.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  virtual bool has(const std::string& name) const = 0;
  virtual Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                        Sensitivity sensitivity) = 0;
  /// For a layer that can reorder its input, which lets some matrices be held in fewer bytes.
  virtual SortedMatrix sorted_matrix(const std::string& name, const Rows& rows, int64_t columns,
                                     Sensitivity sensitivity) {
    return {matrix(name, rows, columns, sensitivity)};
  }
  /// Always f32, and of one dimension.
  virtual Tensor vector(const std::string& name, const Rows& rows) = 0;

  virtual int64_t adapter_count() const { return 0; }
  /// For some rows of a module such as "lm_head": one for each adapter, undefined where that leaves
  /// the module alone. None if all do.
  virtual std::vector<LoraPair> lora_pairs(const std::string& /*module*/, const Rows& /*rows*/,
                                           int64_t /*columns*/) {
    return {};
  }
};

}  // namespace sprat
