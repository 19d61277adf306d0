#include "sprat/text/replies/reply_format.h"

#include <algorithm>

#include "sprat/base/strings.h"
#include "sprat/text/replies/detection.h"
#include "sprat/text/replies/reply_grammar.h"
#include "sprat/text/replies/reply_reader.h"
#include "sprat/text/replies/template_gaps.h"
#include "sprat/text/tokenizer.h"

namespace sprat {
namespace {

// Every spelling of every marker, each on its own line.
std::string all_markers(const replies::Detected& found) {
  const replies::Framing& framing = *found.framing;
  std::vector<replies::Marker> markers = {
      {framing.opens, framing.closes}, framing.answer, framing.breaks};
  if (const replies::CallSyntax* const calls = found.calls) {
    markers.insert(markers.end(), {calls->opens, calls->head, calls->tail, calls->between});
    markers.push_back({calls->closes, calls->tags.key, calls->tags.closes});
    if (calls->arguments == replies::Arguments::gemma) {
      markers.push_back({std::string(replies::gemma_quote)});
    }
  }
  std::string text;
  for (const replies::Marker& marker : markers) text += join(marker, "\n") + "\n";
  return text;
}

}  // namespace

struct ReplyFormat::State {
  replies::Detected found;
  /// Sorted.
  std::vector<Token> markers;
  std::vector<Token> ends;
  /// Whether the model has a token with which to open its thinking.
  bool thinks;

  State(const replies::Detected& detected, const Tokenizer& tokenizer);
};

ReplyFormat::State::State(const replies::Detected& detected, const Tokenizer& tokenizer)
    : found(detected), thinks(tokenizer.find(found.framing->closes).has_value()) {
  const std::string spellings = all_markers(found);
  for (Token token = 0; token < tokenizer.size(); ++token) {
    if (!tokenizer.is_special(token)) continue;
    const std::string_view text = tokenizer.piece(token);
    if (text.size() > 1 && spellings.find(text) != std::string::npos) markers.push_back(token);
  }

  std::vector<std::string> names = found.framing->ends;
  if (found.calls != nullptr) {
    names.insert(names.end(), found.calls->ends.begin(), found.calls->ends.end());
  }
  for (const std::string& name : names) {
    if (const auto token = tokenizer.find(name)) ends.push_back(*token);
  }
}

ReplyFormat::ReplyFormat(const ChatTemplate& chat, const Tokenizer& tokenizer)
    : state_(std::make_shared<const State>(replies::detect(chat), tokenizer)) {}

ReplyFormat::ReplyFormat(const Tokenizer& tokenizer)
    : state_(std::make_shared<const State>(replies::Detected{&replies::framings().back()},
                                           tokenizer)) {}

bool ReplyFormat::knows_calls() const {
  return state_->found.shows_tools && state_->found.calls != nullptr;
}

std::optional<std::string> ReplyFormat::tool_instructions(std::string_view tools) const {
  const replies::CallSyntax* const calls = state_->found.calls;
  if (calls == nullptr || knows_calls() || calls->arguments != replies::Arguments::json) {
    return std::nullopt;
  }
  return replies::instructions_in(*calls, tools);
}

std::optional<std::string> ReplyFormat::calls_as_content(std::string_view tool_calls) const {
  if (state_->found.calls == nullptr || state_->found.writes_calls) return std::nullopt;
  return replies::calls_in(*state_->found.calls, tool_calls);
}

std::string ReplyFormat::with_thinking(std::string_view prompt, std::string_view reasoning,
                                       std::string_view reply) const {
  const replies::Framing& framing = *state_->found.framing;
  const bool is_open = replies::ends_with_marker(prompt, framing.opens);
  if (reasoning.empty() && (!is_open || reply.find(framing.closes) != reply.npos)) {
    return std::string(reply);
  }
  // By custom, <think> and </think> stand on lines of their own.
  const std::string gap = framing.sign.empty() ? "\n" : "";
  const std::string start = !is_open ? framing.opens + gap : prompt.ends_with('\n') ? "" : gap;
  return formatted("{0}{2}{1}{3}{1}{1}{4}{5}", start, gap, reasoning, framing.closes,
                   framing.resumes, reply);
}

std::string_view ReplyFormat::call_syntax() const {
  return state_->found.calls != nullptr ? state_->found.calls->name : "none";
}

bool ReplyFormat::is_marker(Token token) const {
  return std::ranges::binary_search(state_->markers, token);
}

std::vector<Token> ReplyFormat::end_tokens(std::vector<Token> of_model) const {
  // Without the syntax's own ends this is another family's model, whose ends are all that it has.
  if (!state_->ends.empty()) std::erase_if(of_model, [&](Token end) { return is_marker(end); });
  for (const Token end : state_->ends) {
    if (std::ranges::find(of_model, end) == of_model.end()) of_model.push_back(end);
  }
  return of_model;
}

std::unique_ptr<ReplyParser> ReplyFormat::parser(std::string_view prompt, const ReplyRules& rules,
                                                 ReplyEcho echo) const {
  return std::make_unique<replies::ReplyReader>(*state_->found.framing, state_->found.calls, prompt,
                                                rules, std::move(echo));
}

std::optional<Grammar> ReplyFormat::grammar(std::string_view prompt,
                                            const ReplyRules& rules) const {
  return replies::reply_grammar(state_->found, state_->thinks, prompt, rules);
}

}  // namespace sprat
