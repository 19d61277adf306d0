#include "fuzz/targets.h"
#include "sprat/base/error.h"
#include "sprat/generate/engine.h"
#include "sprat/io/safetensors.h"
#include "sprat/models/inspection.h"
#include "sprat/runtime/model.h"
#include "sprat/runtime/predictor.h"

namespace sprat::fuzz {
namespace {

const DeviceChoice on_cpu([](const std::string&) {}, {.name = "cpu"});

// AddressSanitizer does not watch mapped files.
void expect_inside_their_files(const std::vector<StoredTensor>& tensors) {
  for (const StoredTensor& tensor : tensors) {
    const std::span<const std::byte> file = tensor.file->bytes();
    const ptrdiff_t start = tensor.bytes.data() - file.data();
    expect(tensor.bytes.empty() || (start >= 0 && start + tensor.bytes.size() <= file.size()),
           "a tensor lies inside its file");
  }
}

void run(const Checkpoint& checkpoint, const LoadOptions& options) {
  inspect(checkpoint, nullptr);
  if (is_encoder(checkpoint)) {
    const Model model = load_encoder_model(checkpoint, nullptr, on_cpu);
    const std::string texts[] = {"a b"};
    if (model.embedder) model.embedder->embed(model.encoder_inputs(texts, true));
    if (model.reranker) model.reranker->score(model.encoder_inputs(texts, true, "a"));
    return;
  }
  const Decoder decoder = checkpoint.load_decoder(nullptr, options).decoder;
  Engine engine(decoder, {.context = 4, .batch = 4});
  Sequence sequence(engine);
  sequence.append(std::vector<Token>{0, static_cast<Token>(decoder.spec().vocabulary - 1)});
  sequence.logits();
  const Tokenizer of_text = checkpoint.tokenizer();
  of_text.decode(of_text.encode("a zq é\n"));
}

}  // namespace

void model_file(const Parts& parts) {
  const Checkpoint checkpoint({.path = folder_of(parts) + "/model",
                               .is_gguf = true,
                               .model_type = std::string(part_of(parts, "type"))});
  if (!checkpoint.gguf()->container().starts_with("tgpt")) {
    expect_inside_their_files(checkpoint.tensors());
  }
  run(checkpoint, {});
}

void model_folder(const Parts& parts) {
  const std::string folder = folder_of(parts);
  LoadOptions options;
  if (parts.contains("adapter_config.json")) options.adapters.emplace_back(folder);
  run(Checkpoint({.path = folder}), options);
}

// A header of JSON can be changed a value at a time, so it may come as a part of its own.
void safetensors(const Parts& parts) {
  Parts files = parts;
  if (const std::string_view header = part_of(parts, "header"); !header.empty()) {
    const uint64_t length = header.size();
    files["model"] = std::string(reinterpret_cast<const char*>(&length), sizeof length);
    files["model"].append(header).append(part_of(parts, "data"));
  }
  const std::string folder = folder_of(files);
  if (parts.contains("model.safetensors.index.json")) {
    return expect_inside_their_files(read_safetensors_folder(folder));
  }
  expect_inside_their_files(read_safetensors(folder + "/model"));
  dense_network(files);
}

void dense_network(const Parts& parts) {
  const Predictor predictor(folder_of(parts) + "/model", on_cpu);
  predictor.predict(std::vector<float>(predictor.inputs(), 1));
}

}  // namespace sprat::fuzz
