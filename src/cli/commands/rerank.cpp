#include "cli/encoder_arguments.h"
#include "sprat/base/strings.h"
#include "sprat/base/utf8.h"

namespace sprat::cli {
namespace {

class RerankCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options = arguments_.options();
    options.insert(options.begin(), {arguments_.model_option(),
                                     {.names = "QUERY",
                                      .target = &query_,
                                      .help = "What the texts are scored against",
                                      .required = true,
                                      .is_free_text = true}});
    return {.name = "rerank",
            .summary = "Print a score against a query for each line of standard input",
            .options = options,
            .examples = {
                "sprat rerank cross-encoder/ms-marco-MiniLM-L6-v2 'What is a sprat?' < texts.txt",
                "sprat rerank ./model 'small fish' < texts.txt | paste - texts.txt | sort -gr"}};
  }

  void run() override {
    const std::string_view query = utf8_text(*query_, "the query");
    const Checkpoint checkpoint = arguments_.open(expect_reranker);
    const Reranker reranker(checkpoint, arguments_.mix(), arguments_.device(checkpoint));
    arguments_.report_load(
        checkpoint, reranker,
        reranker.settings().sigmoid ? "scores from 0 to 1" : "scores are logits");
    arguments_.answer_lines(
        [&](std::string_view line, Overflow overflow) {
          return reranker.prepare(query, line, overflow);
        },
        [&](std::span<const TypedTokens> inputs) {
          return join(reranker.score(inputs), "\n") + "\n";
        });
  }

 private:
  EncoderArguments arguments_;
  std::optional<std::string> query_;
};

}  // namespace

std::unique_ptr<Command> make_rerank_command() { return std::make_unique<RerankCommand>(); }

}  // namespace sprat::cli
