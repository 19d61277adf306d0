// docs/dense-networks.md describes the format.
#include "sprat/api/dense_network.h"
#include "sprat/api/finite.h"
#include "sprat/base/error.h"
#include "sprat/io/dense_files.h"
#include "sprat/io/old/znn.h"
#include "sprat/io/safetensors.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/sprat.h"

namespace sprat::nn {
namespace {

constexpr const char* dense_version = "1";

Linear holding(const Tensor& weight, const Tensor& bias) {
  const auto parameter = [](const Tensor& x) { return x.to(DType::f32).requires_grad_(); };
  Linear layer(1, 1, false);
  layer.weight = parameter(weight);
  if (bias.defined()) layer.bias = parameter(bias);
  return layer;
}

DenseNetwork from_znn(const MappedFile& file) {
  std::vector<Linear> layers;
  std::vector<std::string> activations;
  for (const old::ZnnLayer& layer : old::read_znn(file).layers) {
    const int64_t rows = std::ssize(layer.bias);
    layers.push_back(
        holding(tensor(layer.weight, {rows, std::ssize(layer.weight) / rows}), tensor(layer.bias)));
    activations.push_back(layer.activation);
  }
  return {std::move(layers), std::move(activations)};
}

DenseNetwork from_safetensors(const std::string& path) {
  const Json metadata = read_safetensors_metadata(path);
  const Json version = metadata[dense_version_key];
  if (!version.present()) {
    fail(Fault::file, "{} is not a dense network: its metadata lacks {} and the activations", path,
         dense_version_key);
  }
  if (version.text() != dense_version) {
    fail(Fault::unsupported, "{} is a dense network of version {}; this sprat reads version {}",
         path, json_quote(version.text()), dense_version);
  }
  StateDict tensors = load_file(path);
  const auto take = [&](const std::string& name) {
    const auto found = tensors.extract(name);
    return found ? found.mapped() : Tensor();
  };
  std::vector<Linear> layers;
  std::vector<std::string> activations;
  for (const std::string& name : split(metadata["activations"].text(), ',')) {
    const std::string layer = formatted("layers.{}.", layers.size());
    const Tensor weight = take(layer + "weight");
    if (!weight.defined()) fail(Fault::file, "{} lacks the tensor {}weight", path, layer);
    layers.push_back(holding(weight, take(layer + "bias")));
    activations.emplace_back(trimmed(name));
  }
  if (!tensors.empty()) {
    fail(Fault::file, "{} has the tensor {}, which is not among its {} layers with an activation",
         path, tensors.begin()->first, layers.size());
  }
  try {
    return {std::move(layers), std::move(activations)};
  } catch (const Error& error) {
    fail(Fault::file, "{}: {}", path, error.what());
  }
}

}  // namespace

DenseNetwork DenseNetwork::load(const std::string& path) {
  const MappedFile file(path);
  return file.text().starts_with(old::znn_signature) ? from_znn(file) : from_safetensors(path);
}

void DenseNetwork::save(const std::string& path) const {
  expect_finite(*this, formatted("the network for {}", path));
  write_safetensors(path, state_dict(),
                    {{"format", "pt"},
                     {std::string(dense_version_key), dense_version},
                     {"activations", join(activations_, ",")}});
}

}  // namespace sprat::nn
