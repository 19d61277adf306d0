#include "lab/kit/cached_vectors.h"

#include "sprat/base/error.h"
#include "sprat/generate/engine.h"
#include "sprat/models/checkpoint.h"

namespace sprat::lab {

CachedVectors cached_vectors(const std::string& model, std::string_view text) {
  const Checkpoint checkpoint(
      locate_model(model, {.check_config = check_config, .check_gguf = check_gguf}));
  const Decoder decoder = checkpoint.load_decoder(nullptr).decoder;
  std::vector<Token> tokens = checkpoint.tokenizer().encode(text);
  tokens.resize(std::min<int64_t>({std::ssize(tokens), decoder.spec().context, 128}));
  const int64_t length = std::ssize(tokens);

  // The only sequence of a new engine, read in one step, has the first slots.
  Engine engine(decoder, {.context = length, .cache_type = CacheType::f32});
  Sequence sequence(engine);
  sequence.append(tokens);
  engine.run();

  std::optional<KvLayout> first;
  std::vector<float> keys;
  std::vector<float> values;
  for (size_t index = 0; index < decoder.spec().layers.size(); ++index) {
    const CacheStorage::Layer& layer = engine.cache().layer(index);
    if (!first) first = layer.spec.layout;
    if (!first || layer.spec.layout != first) continue;
    for (int64_t i = 0; i < length * first->heads; ++i) {
      keys.resize(keys.size() + first->head_size);
      values.resize(values.size() + first->value_size());
      first->read(layer.tensors[0], i % length, i / length, &keys.end()[-first->head_size],
                  &values.end()[-first->value_size()]);
    }
  }
  if (!first) fail(Fault::argument, "{} has no attention, so it caches no keys", model);
  return {tensor(keys).reshape({-1, first->head_size}),
          tensor(values).reshape({-1, first->value_size()})};
}

}  // namespace sprat::lab
