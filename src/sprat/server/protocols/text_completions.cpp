// OpenAI's /v1/completions.
#include "sprat/base/strings.h"
#include "sprat/base/utf8.h"
#include "sprat/server/protocols/choices_reply.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

int64_t character_count(std::string_view bytes) {
  return std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; });
}

class TextReply final : public ChoicesReply {
 public:
  /// `echoes` has the text of each prompt, or is empty.
  TextReply(const Call& call, const ServedModel& model, std::vector<std::string> echoes)
      : ChoicesReply(call, model, new_id("cmpl-"), "text_completion", "text_completion"),
        echoes_(std::move(echoes)) {}

 private:
  /// How far a choice has been written.
  struct Progress {
    bool has_begun = false;
    int64_t characters = 0;
  };

  // A token that is not whole characters would otherwise have the same name as any other such.
  std::string name_of_token(Token token) const {
    const std::string_view piece = model_.tokenizer().piece(token);
    if (find_invalid_utf8(piece) == piece.npos) return std::string(piece);
    std::string name = "bytes:";
    for (const unsigned char byte : piece) name += formatted("\\x{:02x}", byte);
    return name;
  }

  Body logprobs(const Answer& answer, std::span<const TokenScore> scores,
                Progress& progress) const {
    Body lists;
    for (const char* key : {"tokens", "token_logprobs", "top_logprobs", "text_offset"})
      lists[key] = Body::array();
    const auto add = [&](Token token, Body log_probability, Body likeliest) {
      lists["tokens"].push_back(name_of_token(token));
      lists["token_logprobs"].push_back(std::move(log_probability));
      lists["top_logprobs"].push_back(std::move(likeliest));
      lists["text_offset"].push_back(progress.characters);
      if (!model_.tokenizer().is_special(token))
        progress.characters += character_count(model_.tokenizer().piece(token));
    };
    if (!progress.has_begun && task_->scores_prompt)
      add(task_->prompt_of(answer.index).tokens.front(), nullptr, nullptr);
    for (const TokenScore& score : scores) {
      Body likeliest = Body::object();
      for (const auto& [token, log_probability] : score.likeliest)
        likeliest.emplace(name_of_token(token), log_probability);
      likeliest.emplace(name_of_token(score.token), score.log_probability);
      add(score.token, score.log_probability, std::move(likeliest));
    }
    return lists;
  }

  Body choice(const Answer& answer, std::string text, std::span<const TokenScore> scores,
              Progress& progress) const {
    if (!progress.has_begun && !echoes_.empty())
      text.insert(0, echoes_[answer.index / task_->choices_each]);
    Body written = {{"index", answer.index},
                    {"text", std::move(text)},
                    {"logprobs", task_->likeliest ? logprobs(answer, scores, progress) : Body()},
                    {"finish_reason", finish_reason(answer)}};
    progress.has_begun = true;
    return written;
  }

  Body whole_choice(const Answer& answer) const override {
    Progress progress;
    return choice(answer, answer.joined(ReplyEvent::Kind::content), answer.scores, progress);
  }

  void on_block_text(const Answer& answer, const std::string& added) override {
    send_chunk(choice(answer, added, take_scores(answer), progress_[answer.index]));
  }
  void on_answer_end(const Answer& answer) override { on_block_text(answer, ""); }
  void on_silence() override { on_block_text(first_unended(), ""); }

  std::vector<std::string> echoes_;
  std::map<size_t, Progress> progress_;
};

// The markers before the prefix, before the suffix, and before the middle.
std::array<Token, 3> infill_markers(const Tokenizer& tokenizer, const Field& suffix) {
  constexpr std::string_view known[][3] = {{"<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"},
                                           {"<fim_prefix>", "<fim_suffix>", "<fim_middle>"},
                                           {"<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"},
                                           {"▁<PRE>", "▁<SUF>", "▁<MID>"}};
  for (const auto& names : known) {
    if (!std::ranges::all_of(names, [&](auto name) { return tokenizer.find(name).has_value(); }))
      continue;
    return {*tokenizer.find(names[0]), *tokenizer.find(names[1]), *tokenizer.find(names[2])};
  }
  suffix.refuse("cannot be used: the model has no tokens for filling in the middle");
}

std::vector<Token> read_prompt(const Field& prompt, const Field& suffix, const TextModel& model) {
  const Tokenizer& tokenizer = model.tokenizer;
  const bool is_text = prompt.value().is_string();
  std::vector<Token> tokens = is_text ? tokenizer.encode(prompt.text(), {.add_special = false})
                                      : read_tokens(prompt, model.vocabulary());
  if (!suffix.text_or("").empty()) {
    const auto [before_prefix, before_suffix, before_middle] = infill_markers(tokenizer, suffix);
    tokens.insert(tokens.begin(), before_prefix);
    tokens.push_back(before_suffix);
    std::ranges::copy(tokenizer.encode(suffix.text(), {.add_special = false}),
                      std::back_inserter(tokens));
    tokens.push_back(before_middle);
  }
  return is_text ? tokenizer.frame(tokens).tokens : tokens;
}

}  // namespace

void text_completions(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::text);
  const Tokenizer& tokenizer = model.tokenizer();
  Task task = read_sampling(body, *model.text, model.text->end_tokens);
  task.choices_each = body["n"].optional_integer(1, 128).value_or(1);
  task.options.stops = read_stops(body["stop"]);
  task.options.max_tokens = body["max_tokens"].optional_integer(0, INT32_MAX);
  if (!task.options.max_tokens && !model.text->slides_context()) task.options.max_tokens = 16;
  task.options.spell = model.text->plain_spelling();
  task.likeliest = body["logprobs"].optional_integer(0, 20);
  const bool echoes = body["echo"].boolean_or(false);
  task.scores_prompt = echoes && task.likeliest;
  if (echoes && !body["suffix"].text_or("").empty()) body["suffix"].refuse("cannot go with echo");

  const Field given = body["prompt"];
  if (!given.value().is_string() && !given.value().is_array())
    given.reject("a string, token ids, or an array of either");
  const bool is_one =
      given.value().is_string() || given.value().empty() || given.value().front().is_number();
  const std::vector<Field> prompts =
      is_one ? std::vector{given} : given.items(most_inputs / task.choices_each);
  expect_repeatable(body["suffix"], prompts.size());
  std::vector<std::string> echoed;
  for (const Field& prompt : prompts) {
    const Prompt& read =
        task.prompts.emplace_back(Prompt{read_prompt(prompt, body["suffix"], *model.text)});
    expect_room(read, *model.text, prompt);
    if (echoes)
      echoed.push_back(prompt.value().is_string() ? prompt.text() : tokenizer.decode(read.tokens));
  }

  ignore_bookkeeping(body);
  body["best_of"].expect_only(task.choices_each);
  std::make_shared<TextReply>(call, model, std::move(echoed))->start(body, std::move(task));
}

}  // namespace sprat::server
