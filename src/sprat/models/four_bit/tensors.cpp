#include "sprat/models/four_bit/tensors.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/models/four_bit/matrix.h"

namespace sprat {
namespace {

constexpr std::string_view codes_suffix = ".qweight";
constexpr int64_t longest_side = 1 << 21;

// Takes the tensors of one module out of the set, and checks that they agree.
class ModuleReader {
 public:
  ModuleReader(TensorSet& tensors, std::string module)
      : tensors_(tensors), module_(std::move(module)) {}

  FourBitMatrix take_matrix(const FourBitSettings& settings) {
    FourBitMatrix matrix = {.settings = settings, .codes = &take(codes_suffix, {"i32"})};
    const Sizes& shape = matrix.codes->shape;
    const auto is_possible = [](int64_t size) { return size >= 1 && size <= longest_side; };
    if (shape.size() != 2 || !std::ranges::all_of(shape, is_possible) ||
        (!settings.is_awq && shape[1] % 8 != 0)) {
      reject_shape(*matrix.codes, "a matrix whose outputs are a multiple of 8");
    }
    matrix.inputs = shape[0] * (settings.is_awq ? 1 : 8);
    matrix.outputs = shape[1] * (settings.is_awq ? 8 : 1);
    matrix.zeros = &take(".qzeros", {"i32"});
    matrix.scales = &take(".scales", {"f16", "bf16", "f32"});

    int64_t groups = settings.group_size != 0 ? ceil_div(matrix.inputs, settings.group_size) : 1;
    if (tensors_.stored().contains(module_ + ".g_idx")) {
      matrix.groups = &take(".g_idx", {"i32"});
      expect_shape(*matrix.groups, {matrix.inputs});
      // Then a module may have a group size of its own.
      if (matrix.scales->shape.size() == 2) groups = matrix.scales->shape[0];
    }
    expect_shape(*matrix.scales, {groups, matrix.outputs});
    expect_shape(*matrix.zeros, {groups, matrix.outputs / 8});
    return matrix;
  }

  // Early quantisers gave every layer a bias, of zeros if it had none.
  void excuse_empty_bias() {
    std::optional<TensorView> bias = tensors_.take_stored(module_ + ".bias");
    if (!bias) return;
    bias->dispensable = bias->format != nullptr &&
                        (bias->sources.front()->bytes.empty() ||
                         std::ranges::all_of(bias->floats(), [](float x) { return x == 0; }));
    tensors_.put_stored(module_ + ".bias", std::move(*bias));
  }

 private:
  const StoredTensor& take(std::string_view suffix, const std::vector<std::string_view>& types) {
    const std::optional<TensorView> view = tensors_.take_stored(module_ + std::string(suffix));
    if (!view) {
      fail(Fault::file, "{} lacks the tensor {}{}; download the whole model again",
           tensors_.source(), module_, suffix);
    }
    const StoredTensor& tensor = *view->sources.front();
    if (std::ranges::count(types, tensor.type) == 0) {
      fail(Fault::unsupported, "{}: {} should be of {}, not {}; choose another model",
           tensors_.source(), tensor.name, join(types, " or "), tensor.type);
    }
    return tensor;
  }

  void expect_shape(const StoredTensor& tensor, const Sizes& shape) const {
    if (tensor.shape != shape) reject_shape(tensor, formatted("[{}]", join(shape)));
  }

  [[noreturn]] void reject_shape(const StoredTensor& tensor, const std::string& wanted) const {
    fail(Fault::file,
         "{}: {} has the shape [{}], but the 4-bit settings call for {}; check them, or download "
         "the model again",
         tensors_.source(), tensor.name, join(tensor.shape), wanted);
  }

  TensorSet& tensors_;
  std::string module_;
};

}  // namespace

void combine_four_bit_tensors(TensorSet& tensors, const Config& config) {
  std::vector<std::string> modules;
  for (const auto& [name, view] : tensors.stored()) {
    if (name.ends_with(codes_suffix)) modules.push_back(name.substr(0, name.rfind('.')));
  }
  if (modules.empty()) return;
  const std::optional<FourBitSettings> settings = four_bit_settings(config);
  if (!settings) {
    fail(Fault::file,
         "{} holds {}{}, but no settings for GPTQ or AWQ; put its quantize_config.json or "
         "quant_config.json beside config.json",
         tensors.source(), modules.front(), codes_suffix);
  }

  std::vector<FourBitMatrix> matrices;
  for (const std::string& module : modules) {
    ModuleReader reader(tensors, module);
    matrices.push_back(reader.take_matrix(*settings));
    reader.excuse_empty_bias();
  }
  for (const auto& [name, view] : tensors.stored()) {
    if (!settings->is_awq || !name.ends_with(".scales")) continue;
    fail(Fault::unsupported,
         "{} holds {}, by which AWQ divides an activation, and sprat cannot; use a GPTQ, GGUF or "
         "float copy",
         tensors.source(), name);
  }

  // One format for all, since experts are stacked.
  const bool symmetric = std::ranges::all_of(matrices, &FourBitMatrix::is_symmetric);
  std::vector<TensorView> views(matrices.size());
  parallel_for(std::ssize(views), [&](int64_t i) {
    views[i] = matrices[i].view(symmetric ? formats::q4_0 : formats::q5_0);
  });
  for (size_t i = 0; i < views.size(); ++i) {
    tensors.put_stored(modules[i] + ".weight", std::move(views[i]));
  }
}

}  // namespace sprat
