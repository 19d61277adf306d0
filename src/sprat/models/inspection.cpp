#include "sprat/models/inspection.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/function_ref.h"
#include "sprat/base/sizes.h"
#include "sprat/models/encoder/text_encoder.h"

namespace sprat {
namespace {

std::optional<Inspection::Widening> widening_of(const Format* format) {
  if (format == nullptr || !format->readable()) return std::nullopt;
  constexpr int64_t side = two_level_block;
  const Format& held = format->widened_to != nullptr ? *format->widened_to : *format;
  const auto bits = [](int64_t bytes) { return 8 * static_cast<double>(bytes) / (side * side); };
  const Inspection::Widening widening = {bits(format->bytes(side * side)),
                                         bits(Weight::packed_bytes(held, side, side))};
  // Giving each scale a whole byte adds a few percent, which is no widening.
  if (widening.held_bits < 1.05 * widening.stored_bits) return std::nullopt;
  return widening;
}

}  // namespace

Inspection inspect(const Checkpoint& checkpoint, const Mix* mix) {
  Inspection found = {.architecture = checkpoint.architecture()};
  const auto attempt = [&](FunctionRef<void()> part) {
    try {
      part();
    } catch (const Error& error) {
      if (std::ranges::count(found.unsupported, error.what()) == 0) {
        found.unsupported.emplace_back(error.what());
      }
    }
  };

  attempt([&] {
    for (const StoredTensor& tensor : checkpoint.tensors()) {
      ++found.stored_types[tensor.type];
      if (const auto widening = widening_of(tensor.format))
        found.widened_types[tensor.type] = *widening;
      if (__builtin_add_overflow(found.parameters, *checked_product(tensor.shape),
                                 &found.parameters)) {
        fail(Fault::file, "{} is damaged: its tensors are impossibly large",
             checkpoint.location().name);
      }
    }
  });
  if (is_encoder_family(found.architecture)) {
    attempt([&] {
      const EncoderSpec& spec = found.encoder.emplace(describe_encoder(checkpoint)).spec;
      found.weights = check_encoder(checkpoint, spec, nullptr).weights;
      found.parameters = found.weights->parameters;
      if (spec.labels != 0) expect_reranker(spec, checkpoint.location().name);
    });
    attempt([&] { checkpoint.tokenizer(); });
    return found;
  }
  attempt([&] {
    found.spec = describe_decoder(checkpoint.config());
    const auto tensors = checkpoint.tensors();
    StoredWeights dry_run = checkpoint.open_weights(tensors, {.mix = mix, .dry_run = true});
    found.spec = dry_run.build_decoder().spec();
    found.weights = dry_run.summary();
    found.parameters = found.weights->parameters;  // without copies and buffers
  });
  attempt([&] {
    const Tokenizer tokenizer = checkpoint.tokenizer();
    for (const Token token : checkpoint.end_tokens(tokenizer)) {
      found.end_tokens.push_back({token, std::string(tokenizer.name(token))});
    }
  });
  attempt([&] {
    const auto chat_template = checkpoint.chat_template(std::nullopt);
    found.has_chat_template = chat_template.has_value();
    if (chat_template) chat_template->try_greeting();
  });
  return found;
}

}  // namespace sprat
