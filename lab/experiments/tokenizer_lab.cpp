#include "lab/core/run.h"
#include "sprat/text/tokenizer.h"
#include "sprat/train/gpt/new_tokenizer.h"

namespace sprat::lab::tokenizer_lab {

constexpr std::string_view text =
    "the miller grinds the grain and the baker bakes the bread. the baker buys the flour that the "
    "miller grinds, and the miller buys the bread that the baker bakes. when the river runs, the "
    "miller grinds; when the miller grinds, the baker bakes; when the baker bakes, the village "
    "buys the bread. the river runs by the village and the village lives by the river, the grain, "
    "the flour and the bread that the miller grinds and the baker bakes.";

constexpr int64_t unmerged_tokens = 257;  // the bytes, and the end of a text

Tokenizer learned(int64_t merges) {
  const std::string saved = train::learn_bpe_tokenizer(text, unmerged_tokens + merges).json;
  return Tokenizer::from_json(saved, "the learned tokenizer");
}

double tokens_a_byte(const Tokenizer& tokenizer) {
  return static_cast<double>(tokenizer.encode(text).size()) / text.size();
}

void perform(Run& run) {
  const Tokenizer tokenizer = learned(run.integer("merges"));
  run.find("merges", static_cast<double>(tokenizer.size() - unmerged_tokens));
  run.find("tokens a byte", tokens_a_byte(tokenizer));
  const std::string strange = "the bäcker bakes 🥖, 面包!";
  run.find("a strange text comes back", tokenizer.decode(tokenizer.encode(strange)) == strange);
  run.find("learning again gives the same tokens",
           learned(run.integer("merges")).encode(strange) == tokenizer.encode(strange));

  std::vector<float> merges;
  std::vector<float> lengths;
  for (int64_t count = 1; count <= run.integer("merges"); count += 3) {
    merges.push_back(static_cast<float>(count));
    lengths.push_back(static_cast<float>(tokens_a_byte(learned(count))));
  }
  Words pieces;
  for (const Token token : tokenizer.encode(" the miller buys fresh bread")) {
    pieces.emplace_back(tokenizer.piece(token));
  }
  run.show({Plot{"Each merge shortens the text",
                 "merges",
                 "tokens a byte",
                 {{"length", tensor(merges), tensor(lengths)}}},
            Text{"Common words are whole, each with its space, and a new one is spelled",
                 join(pieces, "|")}});
}

Experiment experiment() {
  return {.name = "tokenizer-lab",
          .topic = "text",
          .question = "Where do a tokenizer's tokens come from?",
          .about =
              "Byte-pair encoding starts from single bytes, and again and again joins the "
              "commonest pair of neighbours. The bytes stay, so any text can still be spelled. "
              "The result is written as a tokenizer.json, and used as read back from that.",
          .parameters = {{"merges", "Most merges", Parameter::Kind::integer, 64, 1, 256}},
          .picture = "compression",
          .evidence = {above("merges", 20), below("tokens a byte", 0.5),
                       equals("a strange text comes back", 1),
                       equals("learning again gives the same tokens", 1)},
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::tokenizer_lab
