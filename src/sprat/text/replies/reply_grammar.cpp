#include "sprat/text/replies/reply_grammar.h"

#include "sprat/base/error.h"
#include "sprat/text/replies/argument_grammar.h"
#include "sprat/text/replies/member_grammar.h"
#include "sprat/text/replies/reply_reader.h"

namespace sprat::replies {
namespace {

// Templates put up to two line feeds around markers.
Grammar line_feeds() { return Grammar::repeat(Grammar::literal("\n"), 0, 2); }

// Each spelling that can be written, for a call of `name`.
Grammar written(const Marker& marker, std::string_view name) {
  // Mistral's ids have nine letters or digits, and are the only words that are ever written.
  static const Grammar id_letter = [] {
    std::vector<Grammar> letters;
    for (const auto& [first, last] : {std::pair('0', '9'), {'a', 'z'}, {'A', 'Z'}}) {
      for (char letter = first; letter <= last; ++letter) {
        letters.push_back(Grammar::literal({&letter, 1}));
      }
    }
    return Grammar::choice(letters);
  }();
  std::vector<Grammar> options;
  for (const std::string_view spelling : marker) {
    if (spelling.find('*') != std::string_view::npos) continue;
    const size_t id = spelling.find('#');
    options.push_back(Grammar::literal(spelt(spelling.substr(0, id), name)));
    if (id == std::string_view::npos) continue;
    options.back() = Grammar::sequence({options.back(), Grammar::repeat(id_letter, 9, 9),
                                        Grammar::literal(spelt(spelling.substr(id + 1), name))});
  }
  return Grammar::choice(options);
}

Grammar calls_grammar(const CallSyntax* syntax, const ReplyRules& rules) {
  if (syntax == nullptr) {
    fail(Fault::unsupported, "this model's chat template writes tool calls in no known syntax");
  }
  const bool repeats = rules.parallel && !syntax->between.empty();
  const Grammar tail = written(syntax->tail, "");
  std::vector<Grammar> firsts, laters;
  for (const auto& [name, arguments] : argument_grammars(*syntax, rules.tools, rules.function)) {
    const auto call_after = [&](const Marker& before) {
      return Grammar::sequence({written(joined(before, syntax->head), name), arguments, tail});
    };
    firsts.push_back(call_after({syntax->opens[0]}));
    if (repeats) laters.push_back(call_after(syntax->between));
  }
  std::vector<Grammar> parts = {Grammar::choice(firsts)};
  if (repeats) parts.push_back(Grammar::repeat(Grammar::choice(laters), 0));
  parts.push_back(Grammar::literal(syntax->closes));
  if (syntax->closes.starts_with('\n')) parts.push_back(optionally(Grammar::literal("\n")));
  return Grammar::sequence(parts);
}

Grammar content_grammar(const Framing& framing, std::string_view schema) {
  Grammar value = Grammar::of_schema(schema, "the reply's schema");
  if (framing.answer.empty()) return value;
  return Grammar::sequence({Grammar::literal(framing.answer[0]), value});
}

}  // namespace

std::optional<Grammar> reply_grammar(const Detected& format, bool thinks, std::string_view prompt,
                                     const ReplyRules& rules) {
  if (!rules.is_forced()) return std::nullopt;

  const Framing& framing = *format.framing;
  std::vector<Grammar> bodies;
  if (rules.schema) bodies.push_back(content_grammar(framing, *rules.schema));
  if (rules.must_call()) bodies.clear();  // the schema was still checked
  if (rules.calls != ReplyRules::Calls::never) bodies.push_back(calls_grammar(format.calls, rules));
  const Grammar body = Grammar::choice(bodies);

  const bool has_headers = !framing.resumes.empty();
  const Grammar gap = has_headers ? Grammar::literal(framing.resumes) : line_feeds();
  const Grammar thought = Grammar::sequence({Grammar::text_until(framing.closes), gap});
  if (ends_with_marker(prompt, framing.opens)) return Grammar::sequence({thought, body});

  // A line feed that the prompt left to the model, as GLM's does.
  const bool ends_line = has_headers || prompt.ends_with('\n');
  const Grammar lead = ends_line ? Grammar::literal("") : line_feeds();
  if (!thinks || ends_with_marker(prompt, framing.closes)) return Grammar::sequence({lead, body});
  const Grammar thinking = Grammar::sequence({Grammar::literal(framing.opens), thought});
  return Grammar::sequence({lead, optionally(thinking), body});
}

}  // namespace sprat::replies
