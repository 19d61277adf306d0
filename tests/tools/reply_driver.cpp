// Usage: reply_driver FOLDER TEMPLATE. Answers each line of JSON on standard input with another,
// using the ReplyFormat of that template and that folder's tokenizer.
#include <iostream>
#include <random>

#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/utf8.h"
#include "sprat/text/chat_template.h"
#include "sprat/text/grammar/token_matcher.h"
#include "sprat/text/replies/reply_format.h"

namespace sprat {
namespace {

template <class Range, class Spell>
std::string json_list(const Range& items, const Spell& spell) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(spell(item));
  return "[" + join(parts) + "]";
}

class Driver {
 public:
  Driver(const std::string& folder, const std::string& path)
      : tokenizer_(Tokenizer::from_folder(folder)),
        chat_(*ChatTemplate::from_folder(folder, path)),
        format_(chat_, tokenizer_) {}

  std::string answer(const Json& request) {
    const std::string& action = request["action"].text();
    const std::string text = request["text"].text_or("");
    prompt_ = request["prompt"].text_or("");
    rules_ = {.calls = static_cast<ReplyRules::Calls>(request["calls"].integer_or(0)),
              .tools = request["tools"].text_or(""),
              .parallel = request["parallel"].boolean_or(true)};
    if (request["function"].present()) rules_.function = request["function"].text();
    if (request["schema"].present()) rules_.schema = request["schema"].text();

    if (action == "describe") return describe(request["ends"]);
    if (action == "render") return json_quote(chat_.render_json(text, "the request"));
    if (action == "write") return json_quote(format_.calls_as_content(text).value_or(""));
    if (action == "parse") return parse(text, request["every_cut"].boolean());
    if (action == "stream") return spell_events(format_.parser(prompt_, rules_)->push(text));
    const std::optional<Grammar> grammar = format_.grammar(prompt_, rules_);
    if (!grammar) return "null";
    return action == "accepts" ? formatted("{}", grammar->accepts(text))
                               : sample(*grammar, request);
  }

 private:
  std::string describe(const Json& end_names) const {
    std::vector<Token> markers, ends;
    for (Token token = 0; token < tokenizer_.size(); ++token) {
      if (format_.is_marker(token)) markers.push_back(token);
    }
    for (const Json& name : end_names.items()) ends.push_back(*tokenizer_.find(name.text()));
    const auto name_of = [&](Token token) { return json_quote(tokenizer_.name(token)); };
    return formatted(
        R"({{"syntax": "{}", "knows_calls": {}, "instructions": {}, "markers": {}, "ends": {}}})",
        format_.call_syntax(), format_.knows_calls(),
        json_quote(format_.tool_instructions(rules_.tools).value_or("")),
        json_list(markers, name_of), json_list(format_.end_tokens(ends), name_of));
  }

  static std::string spell_events(const std::vector<ReplyEvent>& events) {
    return json_list(events, [](const ReplyEvent& event) {
      return formatted("[{}, {}]", static_cast<int>(event.kind), json_quote(event.text));
    });
  }

  // The events of a first piece and then pieces of `step` bytes, with like neighbours joined.
  std::vector<ReplyEvent> events_of(std::string_view text, size_t first, size_t step) const {
    std::vector<ReplyEvent> all;
    const auto add = [&](const std::vector<ReplyEvent>& events) {
      for (const ReplyEvent& event : events) {
        if (event.text.empty() || find_invalid_utf8(event.text) != std::string::npos) {
          fail(Fault::argument, "an event is empty, or is not whole characters");
        }
        const bool goes_on = !all.empty() && all.back().kind == event.kind;
        if (!goes_on || event.kind == ReplyEvent::Kind::call) all.push_back({event.kind, ""});
        all.back().text += event.text;
      }
    };
    const auto parser = format_.parser(prompt_, rules_);
    add(parser->push(text.substr(0, first)));
    for (size_t at = first; at < text.size(); at += step) add(parser->push(text.substr(at, step)));
    add(parser->finish());
    return all;
  }

  std::string parse(std::string_view text, bool every_cut) const {
    const std::vector<ReplyEvent> whole = events_of(text, text.size(), 1);
    for (size_t cut = 0; cut < (every_cut ? text.size() : 1); ++cut) {
      const std::vector<ReplyEvent> events = events_of(text, cut, cut == 0 ? 1 : text.size());
      if (events == whole) continue;
      fail(Fault::argument, "a cut at {} gives {}, not {}", cut, spell_events(events),
           spell_events(whole));
    }
    return spell_events(whole);
  }

  // Random texts of the grammar. The favourite tokens, which close things, bring each to an end.
  std::string sample(const Grammar& grammar, const Json& request) const {
    const Token end = *tokenizer_.eos();
    const auto bound = GrammarVocabulary(tokenizer_, {&end, 1}).bind(grammar);
    std::vector<Token> favourites = {end};
    for (const Json& name : request["favourites"].items()) {
      favourites.push_back(tokenizer_.find(name.text()).value());
    }
    return json_list(request["seeds"].items(), [&](const Json& seed) {
      std::mt19937 random(seed.integer());
      TokenMatcher matcher(bound);
      for (std::string text;;) {
        std::vector<Token> options;
        const TokenMask& allowed = matcher.allowed();
        if (random() % 3 == 0) {
          std::ranges::copy_if(favourites, std::back_inserter(options),
                               [&](Token token) { return allowed.has(token); });
        }
        if (options.empty()) allowed.for_each([&](Token token) { options.push_back(token); });
        if (options.empty() || text.size() > 100'000) fail(Fault::argument, "no end: {}", text);
        const Token token = options[random() % options.size()];
        if (token == end) return json_quote(text);
        matcher.accept(token);
        text += tokenizer_.piece(token);
      }
    });
  }

  Tokenizer tokenizer_;
  ChatTemplate chat_;
  ReplyFormat format_;
  std::string prompt_;
  ReplyRules rules_;
};

}  // namespace
}  // namespace sprat

int main(int, char** arguments) {
  sprat::Driver driver(arguments[1], arguments[2]);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << driver.answer(sprat::Json::parse(line, "a request")) << '\n';
    } catch (const sprat::Error& error) {
      std::cout << R"({"error": )" << sprat::json_quote(error.what()) << "}\n";
    }
    std::cout.flush();
  }
}
