#include "lab/core/run.h"
#include "lab/kit/character_gpt.h"
#include "lab/kit/local_server.h"
#include "lab/kit/scratch_folder.h"
#include "lab/kit/training.h"
#include "sprat/base/error.h"
#include "sprat/io/dense_files.h"

namespace sprat::lab::tiny_gpt_openai {

std::string save_trained_model(Run& run, const std::string& path) {
  const Tensor tokens = character_tokens(toy_sentences(300));
  const train::Gpt model = new_character_gpt();
  optim::AdamW optimizer(model.parameters(), 0.005);
  run.train([&] {
    return descend(optimizer, window_loss(model, tokens, random_starts(model, tokens, 8)), 1);
  });
  return save_tgpt(model, path);
}

Json choice_of(const Json& reply) { return reply["choices"].items().at(0); }

void perform(Run& run) {
  const ScratchFolder scratch;
  const std::optional<std::string> given = run.option("model");
  if (given && is_dense_network(*given)) {
    fail(Fault::argument, "{} is a dense network, for 'sprat lab run serving'", *given);
  }
  LocalServer server(given ? *given : save_trained_model(run, scratch.file("toy.tgpt")));
  const auto complete = [&](std::string_view prompt, std::string_view more = "") {
    return server.post("/v1/completions",
                       formatted(R"({{"prompt": {}, "max_tokens": 48, "seed": {}{}}})",
                                 json_quote(prompt), run.seed(), more));
  };
  run.find("models listed", 1.0 * server.get("/v1/models").json()["data"].items().size());

  const std::string text = choice_of(complete("two ").json())["text"].text();
  run.find("characters written", 1.0 * text.size());

  std::vector<std::string> events = complete("two ", R"(, "stream": true)").events();
  const bool has_ended = !events.empty() && events.back() == "[DONE]";
  if (has_ended) events.pop_back();
  std::string streamed;
  for (const std::string& event : events) {
    streamed += choice_of(Json::parse(event, "an event"))["text"].text();
  }
  run.find("the stream equals the whole reply", has_ended && streamed == text);

  const std::string stop = text.substr(text.size() / 2, 2);
  const Json stopped = choice_of(complete("two ", ", \"stop\": " + json_quote(stop)).json());
  run.find("a stop string ends the text",
           stopped["finish_reason"].text() == "stop" &&
               stopped["text"].text() == text.substr(0, text.find(stop)));

  const Exchanged chat = server.post(
      "/v1/chat/completions",
      formatted(R"({{"messages": [{{"role": "user", "content": "hi"}}], "max_tokens": 48, )"
                R"("seed": {}}})",
                run.seed()));
  const std::string plain = choice_of(complete("user: hi\nassistant: ").json())["text"].text();
  run.find("a chat continues its transcript",
           choice_of(chat.json())["message"]["content"].text() == plain);

  int refused = 0;
  for (const char* bad : {R"({"prompt": 7})", R"({"prompt": "a", "top_p": 2})",
                          R"({"prompt": "a", "max_tokens": 4097})", R"({"prompt")"}) {
    refused += server.post("/v1/completions", bad).status == 400;
  }
  run.find("of 4 bad requests, refused", refused);
  run.show(
      {Text{"A completion", "two " + text}, Text{"Requests and replies", server.transcript()}});
}

Experiment experiment() {
  return {.name = "tiny-gpt-openai",
          .topic = "serving",
          .question = "Can a model that was trained a moment ago answer in OpenAI's protocol?",
          .about =
              "A character GPT is trained, saved, and given to the server of 'sprat serve' on a "
              "free port of this machine. It writes 48 characters with a window of 16, which "
              "slides. The same seed must give the same text whole, streamed or as a chat.",
          .parameters = {steps(200, 5000)},
          .options = {{"model", "A TGPT file to serve instead"}},
          .metrics = {"loss"},
          .picture = "requests",
          .evidence = {equals("models listed", 1), equals("characters written", 48),
                       equals("the stream equals the whole reply", 1),
                       equals("a stop string ends the text", 1),
                       equals("a chat continues its transcript", 1),
                       equals("of 4 bad requests, refused", 4)},
          .run = perform};
}

}  // namespace sprat::lab::tiny_gpt_openai
