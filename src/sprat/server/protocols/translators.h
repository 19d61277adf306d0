// One for each route that takes a body. Each is defined in the file of its protocol.
#pragma once

#include "sprat/server/protocols/call.h"

namespace sprat::server {

void chat_completions(const Call& call);
void text_completions(const Call& call);
void responses(const Call& call);
void messages(const Call& call);
void count_message_tokens(const Call& call);
void embeddings(const Call& call);
void rerank(const Call& call);
void predict(const Call& call);
void tokenize(const Call& call);
void detokenize(const Call& call);

}  // namespace sprat::server
