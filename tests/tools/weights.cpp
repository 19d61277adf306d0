// Usage: weights MODEL QUANT. Loads a decoder, and reads each of its matrices back from the panels.
// Writes a line of JSON for each, and then its rows as f32.
#include <cstdio>

#include "sprat/base/strings.h"
#include "sprat/models/checkpoint.h"

namespace sprat {
namespace {

class WeightWriter final : public WeightSource {
 public:
  explicit WeightWriter(WeightSource& source) : source_(source) {}

  bool has(const std::string& name) const override { return source_.has(name); }

  Tensor vector(const std::string& name, const Rows& rows) override {
    return source_.vector(name, rows);
  }

  Weight matrix(const std::string& name, const Rows& rows, int64_t columns,
                Sensitivity sensitivity) override {
    return written(name, {source_.matrix(name, rows, columns, sensitivity)}).weight;
  }

  SortedMatrix sorted_matrix(const std::string& name, const Rows& rows, int64_t columns,
                             Sensitivity sensitivity) override {
    return written(name, source_.sorted_matrix(name, rows, columns, sensitivity));
  }

 private:
  static SortedMatrix written(const std::string& name, SortedMatrix matrix) {
    const auto& [weight, order] = matrix;
    const std::span indices(order.data<int32_t>(), order.defined() ? order.shape()[0] : 0);
    std::puts(formatted(R"({{"name": "{}", "format": "{}", "shape": [{}, {}], "order": [{}]}})",
                        name, weight.format().name, weight.rows(), weight.columns(), join(indices))
                  .c_str());
    std::vector<float> values(weight.columns());
    for (int64_t row = 0; row < weight.rows(); ++row) {
      weight.read_row(row, values.data());
      std::fwrite(values.data(), sizeof(float), values.size(), stdout);
    }
    return matrix;
  }

  WeightSource& source_;
};

}  // namespace
}  // namespace sprat

int main(int, char** arguments) {
  using namespace sprat;
  try {
    const Checkpoint checkpoint(locate_model(arguments[1]));
    const std::vector<StoredTensor> tensors = checkpoint.tensors();
    StoredWeights weights = checkpoint.open_weights(tensors, {.mix = find_mix(arguments[2])});
    WeightWriter writer(weights);
    const Decoder decoder(weights.spec(), writer, {});
    weights.expect_all_used();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
