#include "cli/encoder_arguments.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"

namespace sprat::cli {
namespace {

std::string json_lines(const std::vector<std::vector<float>>& vectors) {
  std::vector<std::string> lines(vectors.size());
  parallel_for(std::ssize(lines), [&](int64_t i) { lines[i] = "[" + join(vectors[i]) + "]\n"; });
  return join(lines, "");
}

class EmbedCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options = arguments_.options();
    options.insert(options.begin(), arguments_.model_option());
    return {.name = "embed",
            .summary = "Print a JSON array, the embedding, for each line of standard input",
            .options = options,
            .examples = {"sprat embed sentence-transformers/all-MiniLM-L6-v2 < texts.txt",
                         "sprat embed ./model --quant q8_0 --truncate < texts.txt"}};
  }

  void run() override {
    const Checkpoint checkpoint = arguments_.open(expect_embedder);
    const Embedder embedder(checkpoint, arguments_.mix(), arguments_.device(checkpoint));
    arguments_.report_load(checkpoint, embedder, embedding_summary(embedder.settings()));
    arguments_.answer_lines(
        [&](std::string_view line, Overflow overflow) { return embedder.prepare(line, overflow); },
        [&](std::span<const TypedTokens> inputs) { return json_lines(embedder.embed(inputs)); });
  }

 private:
  EncoderArguments arguments_;
};

}  // namespace

std::unique_ptr<Command> make_embed_command() { return std::make_unique<EmbedCommand>(); }

}  // namespace sprat::cli
