// /tokenize and /detokenize. Other servers call the text `prompt` or `content`, so both do.
#include "sprat/server/protocols/translators.h"

namespace sprat::server {

void tokenize(const Call& call) {
  const Field& body = call.body;
  const ServedModel& model = model_for(call, Need::tokenizer);
  const Field text = body[body["content"].present() ? "content" : "prompt"];
  const EncodeOptions options = {body["add_special_tokens"].boolean_or(true),
                                 body["parse_special"].boolean_or(true)};
  body.expect_all_read();
  const std::vector<Token> tokens = model.tokenizer().encode(text.text(), options);
  call.respond({{"tokens", tokens}, {"count", tokens.size()}, {"max_model_len", model.context()}});
}

void detokenize(const Call& call) {
  const ServedModel& model = model_for(call, Need::tokenizer);
  const std::string text =
      model.detokenize(read_tokens(call.body["tokens"], model.decodable_tokens()));
  call.body.expect_all_read();
  call.respond({{"prompt", text}, {"content", text}});
}

}  // namespace sprat::server
