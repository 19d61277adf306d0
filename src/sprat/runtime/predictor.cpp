#include "sprat/runtime/predictor.h"

#include "sprat/api/finite.h"
#include "sprat/base/folders.h"
#include "sprat/base/sizes.h"
#include "sprat/io/dense_files.h"
#include "sprat/ops/no_grad.h"

namespace sprat {
namespace {

constexpr int64_t most_activations_at_once = 1 << 20;

nn::DenseNetwork usable_network(const std::string& path) {
  if (is_folder(path) || has_gguf_signature(MappedFile(path).text())) {
    fail(Fault::argument,
         "{} is not the file of a dense network; for a language model, use 'sprat run'", path);
  }
  // A ninth byte of '{' begins a safetensors header, of which loading has more to say.
  if (!is_dense_network(path) && MappedFile(path).text().find('{') != sizeof(uint64_t)) {
    fail(Fault::file, "{} is neither a ZNN nor a safetensors file, or is truncated", path);
  }
  nn::DenseNetwork network = nn::DenseNetwork::load(path);
  nn::expect_finite(network, path);
  return network;
}

}  // namespace

Predictor::Predictor(const std::string& path, const DeviceChoice& choice)
    : network_(usable_network(path)),
      widths_(network_.widths()),
      device_(&choice.open_for(path, [&] {
        return size_of(DType::f32) * (count_parameters(network_) + 8 * most_activations_at_once);
      })) {
  network_.to(device_->name());
}

std::vector<float> Predictor::predict(std::span<const float> rows) const {
  const NoGrad paused;
  const Tensor all = Tensor::of(rows).reshape({-1, inputs()});
  const int64_t count = ceil_div(most_activations_at_once, std::ranges::max(widths_));
  std::vector<float> results;
  for (int64_t first = 0; first < all.size(0); first += count) {
    const Tensor some = all.slice(0, first, first + count).on(*device_);
    for (const float value : network_(some).to_vector()) {
      if (!std::isfinite(value)) {
        fail(Fault::argument, "the output for row {} is not finite; are its numbers too large?",
             std::ssize(results) / outputs() + 1);
      }
      results.push_back(value);
    }
  }
  return results;
}

int64_t count_parameters(const nn::Module& module) {
  int64_t count = 0;
  for (const Tensor& parameter : module.parameters()) count += parameter.shape().count();
  return count;
}

}  // namespace sprat
