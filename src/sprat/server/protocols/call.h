// What the translator of each protocol is given, and what they all read alike.
#pragma once

#include "sprat/server/fields.h"
#include "sprat/server/http/workers.h"
#include "sprat/server/served_models.h"
#include "sprat/server/visit.h"

namespace sprat::server {

/// A translator either throws, or sees to it that the visit is ended.
struct Call {
  Field body;
  std::shared_ptr<Visit> visit;
  std::span<const ServedModel> models;
  /// Where encoders and dense networks are evaluated.
  Workers& encoding;

  void respond(const Body& reply) const { visit->respond({.body = dumped(reply)}); }
};

enum class Need { tokenizer, text, embedding, reranking, prediction };

/// The one that `model` names. Any name does for the only model, and none for the first that fits.
const ServedModel& model_for(const Call& call, Need need);

/// The most choices of a request, and the most texts to embed or rank.
inline constexpr size_t most_inputs = 2048;

/// A task with no prompts yet, from the fields that every protocol has: temperature, top_p, top_k,
/// min_p, the penalties, logit_bias, seed, ignore_eos and cache_salt.
Task read_sampling(const Field& body, const TextModel& model, std::span<const Token> end_tokens);
std::vector<std::string> read_stops(const Field& stops);
std::vector<Token> read_tokens(const Field& ids, int64_t vocabulary);
/// Fields that OpenAI's routes may have, and that cannot change a result.
void ignore_bookkeeping(const Field& body);
/// Throws, blaming `field`, unless a prompt leaves room for a token.
void expect_room(const Prompt& prompt, const TextModel& model, const Field& field);
/// Throws if a text that joins each of so many inputs would multiply the work beyond a body's.
void expect_repeatable(const Field& text, size_t inputs);

/// The prefix, and then so many random letters and digits.
std::string new_id(std::string_view prefix, int length = 24);
int64_t unix_seconds();

}  // namespace sprat::server
