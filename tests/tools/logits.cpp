// Reads a request as JSON, and writes the f32 logits of every one of its tokens.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <fstream>

#include "sprat/backends/builtins.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"
#include "sprat/generate/engine.h"
#include "sprat/generate/head_drafter.h"
#include "sprat/models/checkpoint.h"

namespace sprat {
namespace {

std::vector<Token> tokens_of(const Json& array) {
  std::vector<Token> tokens;
  for (const Json& id : array.items()) tokens.push_back(static_cast<Token>(id.integer()));
  return tokens;
}

void write(std::span<const float> logits) {
  std::fwrite(logits.data(), sizeof(float), logits.size(), stdout);
}

// The draft head's guess after each token but the first.
void write_draft_logits(const Decoder& decoder, Sequence& sequence, std::span<const Token> tokens) {
  HeadDrafter drafter(decoder, sequence.engine().context(), CacheType::f32);
  sequence.watch(drafter.watcher());
  for (size_t length = 2; length <= tokens.size(); ++length) {
    sequence.append(tokens.subspan(length - 2, 1));
    sequence.engine().run();
    write(drafter.logits_after(tokens.first(length)));
  }
}

void write_logits(const Json& request) {
  set_thread_count(static_cast<int>(request["threads"].integer_or(thread_count())));
  const Checkpoint checkpoint(
      locate_model(request["model"].text(), {.model_type = request["model_type"].text_or("")}));
  const Placement placement = {
      .device = request["device"].present() ? &open_device(request["device"].text()) : &host(),
      .layers = request["gpu_layers"].integer_or(max_layers),
      .cpu_experts = request["cpu_experts"].boolean_or(false)};
  LoadOptions loading = {
      .place = [&](const StoredWeights&) { return placement; },
      .mapped = request["mapped"].boolean_or(false),
      .locked = request["locked"].boolean_or(false),
      .notice = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }};
  if (request["spare_bytes"].present()) loading.spare_bytes = request["spare_bytes"].integer();
  for (const Json& folder : request["adapters"].items()) {
    loading.adapters.push_back(folder.present() ? std::optional(folder.text()) : std::nullopt);
  }
  const Decoder decoder =
      checkpoint.load_decoder(find_mix(request["quant"].text()), loading).decoder;
  Engine engine(decoder, {.batch = request["batch"].integer_or(512),
                          .cache_type = cache_type_named(request["kv"].text()),
                          .cached_contexts = 8});

  // Other sequences, which share the steps of the one that is reported. They take the adapters
  // in turn.
  std::deque<Sequence> mates;
  for (const Json& mate : request["mates"].items()) {
    const auto adapter = static_cast<int32_t>(std::ssize(mates) % decoder.adapter_count());
    mates.emplace_back(engine, adapter).append(tokens_of(mate), 1);
  }
  const std::vector<Token> tokens = tokens_of(request["tokens"]);
  Sequence sequence(engine, static_cast<int32_t>(request["adapter"].integer_or(0)));
  if (request["draft_head"].boolean_or(false)) return write_draft_logits(decoder, sequence, tokens);

  // An earlier text, whose cache serves as far as it agrees. Only the rest has logits written.
  const std::vector<Token> earlier = tokens_of(request["earlier"]);
  const int64_t shared = common_length(tokens, earlier);
  if (request["marked"].boolean_or(false)) sequence.mark(shared);
  sequence.append(earlier);
  if (!earlier.empty()) engine.run();
  sequence.truncate(shared);

  sequence.append(std::span(tokens).subspan(shared), std::ssize(tokens) - shared,
                  [](int64_t, std::span<const float> logits) { write(logits); });
  engine.run();
  if (request["report"].present()) {
    std::ofstream(request["report"].text())
        << formatted(R"({{"evaluated": {}, "cache_bytes": {}}})", engine.evaluated_tokens(),
                     engine.cache_bytes());
  }
}

}  // namespace
}  // namespace sprat

int main() {
  try {
    sprat::write_logits(sprat::Json::read("/dev/stdin"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
