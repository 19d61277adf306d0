// A GPT on the 96 characters of a TGPT file.
#pragma once

#include "sprat/generate/sampling.h"
#include "sprat/sprat.h"
#include "sprat/train/gpt/model.h"

namespace sprat::lab {

/// Random sentences of a small grammar, in which a verb agrees with a subject several words back.
std::string toy_sentences(int64_t count);

/// i32: a token for each byte.
Tensor character_tokens(std::string_view text);

/// A context of 16, two layers, two heads and a width of 32.
train::Gpt new_character_gpt();

/// The mean loss of the windows of `tokens` that begin at i32 `starts`.
Tensor window_loss(const train::Gpt& model, const Tensor& tokens, const Tensor& starts);
/// Those of so many random windows.
Tensor random_starts(const train::Gpt& model, const Tensor& tokens, int64_t windows);

/// For the character after a text, of which only the last context is read. Nothing is cached.
std::vector<float> next_logits(const train::Gpt& model, std::string_view text);
/// So many more characters, each drawn from next_logits() and from nothing else.
std::string continuation(const train::Gpt& model, const std::string& prompt, size_t count,
                         const Sampling& sampling);

/// As a TGPT file of version 3, which appears whole or not at all. Returns the path.
std::string save_tgpt(const train::Gpt& model, const std::string& path);

}  // namespace sprat::lab
