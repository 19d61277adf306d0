#include "sprat/runtime/text_model.h"

#include <unistd.h>

#include "sprat/generate/head_drafter.h"

namespace sprat {

struct TextModel::Runner {
  Runner(const Decoder& decoder, const EngineOptions& options) : engine(decoder, options) {}

  const pid_t process = getpid();
  Engine engine;
  std::optional<Batcher> batcher;
};

TextModel::TextModel(const Checkpoint& checkpoint, Tokenizer of_text,
                     std::optional<ChatTemplate> of_chats, Decoder decoder,
                     const EngineOptions& engine)
    : tokenizer(std::move(of_text)),
      chat_template(std::move(of_chats)),
      reply_format(chat_template ? std::optional(ReplyFormat(*chat_template, tokenizer))
                                 : std::nullopt),
      default_sampling(sprat::default_sampling(checkpoint.generation_config())),
      end_tokens(checkpoint.end_tokens(tokenizer)),
      reply_end_tokens(reply_format ? reply_format->end_tokens(end_tokens) : end_tokens),
      grammars(tokenizer, reply_end_tokens),
      decoder_(std::move(decoder)),
      engine_options_(engine),
      runner_(new Runner(decoder_, engine)),
      context_(runner_.load()->engine.context()),
      needs_marks_(runner_.load()->engine.needs_marks()) {
  engine_options_.context = context_;
}

TextModel::~TextModel() {
  if (runner_.load()->process == getpid()) delete runner_.load();
}

void TextModel::start(BatcherOptions options) {
  if (const DecoderSpec& spec = decoder_.spec();
      options.speculates && !options.drafter && spec.draft_layer) {
    options.drafter =
        std::make_shared<HeadDrafter>(decoder_, context_, engine_options_.cache_type_for(spec));
  }
  batcher_options_ = std::move(options);
  Runner& runner = *runner_;
  runner.batcher.emplace(runner.engine, batcher_options_);
}

Batcher& TextModel::batcher() {
  Runner* current = runner_;
  if (current->process != getpid()) {
    auto own = std::make_unique<Runner>(decoder_, engine_options_);
    BatcherOptions options = batcher_options_;
    options.drafter = nullptr;  // the parent's thread may have been changing it
    own->batcher.emplace(own->engine, std::move(options));
    if (runner_.compare_exchange_strong(current, own.get())) current = own.release();
  }
  return *current->batcher;
}

void TextModel::cancel_all() {
  if (Runner& runner = *runner_; runner.process == getpid()) runner.batcher->cancel_all();
}

std::function<std::string_view(Token, bool)> TextModel::plain_spelling() const {
  return [this](Token token, bool) {
    return tokenizer.is_special(token) ? std::string_view() : tokenizer.piece(token);
  };
}

}  // namespace sprat
