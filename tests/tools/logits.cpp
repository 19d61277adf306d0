// Reads a request as JSON, and writes the f32 logits of every one of its tokens.
#include <cstdio>
#include <deque>

#include "sprat/base/thread_pool.h"
#include "sprat/generate/engine.h"
#include "sprat/models/checkpoint.h"

namespace sprat {
namespace {

std::vector<Token> tokens_of(const Json& array) {
  std::vector<Token> tokens;
  for (const Json& id : array.items()) tokens.push_back(static_cast<Token>(id.integer()));
  return tokens;
}

void write_logits(const Json& request) {
  set_thread_count(static_cast<int>(request["threads"].integer_or(thread_count())));
  const Checkpoint checkpoint(locate_model(request["model"].text()));
  LoadOptions loading = {
      .mapped = request["mapped"].boolean_or(false),
      .locked = request["locked"].boolean_or(false),
      .notice = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }};
  if (request["spare_bytes"].present()) loading.spare_bytes = request["spare_bytes"].integer();
  const Decoder decoder =
      checkpoint.load_decoder(find_mix(request["quant"].text()), loading).decoder;
  Engine engine(decoder, {.batch = request["batch"].integer_or(512),
                          .cache_type = cache_type_named(request["kv"].text()),
                          .cached_contexts = 8});

  // Other sequences, which share the steps of the one that is reported.
  std::deque<Sequence> mates;
  for (const Json& mate : request["mates"].items()) {
    mates.emplace_back(engine).append(tokens_of(mate), 1);
  }
  const std::vector<Token> tokens = tokens_of(request["tokens"]);
  Sequence sequence(engine);
  sequence.append(tokens, std::ssize(tokens), [](int64_t, std::span<const float> logits) {
    std::fwrite(logits.data(), sizeof(float), logits.size(), stdout);
  });
  engine.run();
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
