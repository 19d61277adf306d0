#include <numeric>
#include <random>

#include "fuzz/targets.h"
#include "sprat/base/error.h"
#include "sprat/base/utf8.h"
#include "sprat/text/grammar/token_matcher.h"
#include "sprat/text/replies/reply_format.h"
#include "sprat/train/data/dataset.h"

namespace sprat::fuzz {
namespace {

const Tokenizer& byte_tokenizer() {
  static const Tokenizer of_bytes = Tokenizer::from_folder(fixture("bytes"));
  return of_bytes;
}

// Follows the masks at random for a while.
void wander_through(const Grammar& grammar) {
  static const GrammarVocabulary vocabulary(byte_tokenizer(), byte_tokenizer().end_tokens());
  TokenMatcher matcher(vocabulary.bind(grammar));
  std::minstd_rand random;
  std::string text;
  for (int step = 0; step < 12 && !matcher.is_exhausted(); ++step) {
    std::vector<Token> allowed;
    matcher.allowed().for_each([&](Token token) { allowed.push_back(token); });
    expect(!allowed.empty(), "something may follow " + text);
    const Token token = allowed[random() % allowed.size()];
    matcher.accept(token);
    if (matcher.had_end_token()) return expect(grammar.accepts(text), "the grammar has " + text);
    text += byte_tokenizer().piece(token);
  }
}

// With like neighbours joined.
std::vector<ReplyEvent> events_of(ReplyParser& parser, std::string_view text, size_t step) {
  std::vector<ReplyEvent> all;
  const auto add = [&](const std::vector<ReplyEvent>& events) {
    for (const ReplyEvent& event : events) {
      expect(!event.text.empty() && find_invalid_utf8(event.text) == std::string::npos,
             "an event is whole characters");
      const bool goes_on = !all.empty() && all.back().kind == event.kind;
      if (!goes_on || event.kind == ReplyEvent::Kind::call) all.push_back({event.kind, ""});
      all.back().text += event.text;
    }
  };
  try {
    for (size_t at = 0; at < text.size(); at += step) add(parser.push(text.substr(at, step)));
    add(parser.finish());
  } catch (const Error& error) {
    expect(false, formatted("no text makes a parser throw, as with {}", error.what()));
  }
  return all;
}

const ChatTemplate& template_named(std::string_view name) {
  static std::map<std::string, ChatTemplate, std::less<>> known;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  if (name.find('/') != name.npos) fail(Fault::argument, "there is no such fixture");
  const std::string path = fixture(formatted("{}.jinja", name));
  return known.emplace(name, *ChatTemplate::from_folder(fixture("bytes"), path)).first->second;
}

const ReplyFormat& format_named(std::string_view name) {
  static std::map<const ChatTemplate*, ReplyFormat> known;
  const ChatTemplate& chat = template_named(name);
  return known.try_emplace(&chat, chat, byte_tokenizer()).first->second;
}

}  // namespace

void tokenizer(const Parts& parts) {
  const Tokenizer read = Tokenizer::from_folder(folder_of(parts));
  std::vector<Token> first(std::min<int64_t>(read.size() + 1, 100));
  std::iota(first.begin(), first.end(), 0);
  expect(find_invalid_utf8(read.decode(first)) == std::string::npos, "decoding gives UTF-8");
  for (const bool special : {false, true}) {
    const std::vector<Token> tokens = read.encode(part_of(parts, "text"), {special, special});
    for (const Token token : read.frame(tokens, tokens).tokens) {
      expect(token >= 0 && token < read.size(), "a token is in the vocabulary");
    }
    read.decode(tokens);
  }
}

void jinja(const Parts& parts) {
  const std::string folder = folder_of({{"template", std::string(part_of(parts, "template"))}});
  ChatTemplate::from_file(folder + "/template").render_json(part_of(parts, "variables"), "it");
}

void schema(const Parts& parts) {
  const Grammar grammar = Grammar::of_schema(part_of(parts, "schema"), "the schema");
  grammar.accepts(part_of(parts, "text"));
  wander_through(grammar);
}

void tool_calls(const Parts& parts) {
  const ReplyFormat& format = format_named(part_of(parts, "template"));
  const std::string_view prompt = part_of(parts, "prompt");
  const std::string_view text = part_of(parts, "reply");
  const std::string_view how = part_of(parts, "rules");
  const ReplyRules rules = {
      .calls = how.starts_with('r') ? ReplyRules::Calls::required : ReplyRules::Calls::allowed,
      .tools = std::string(part_of(parts, "tools")),
      .parallel = !how.ends_with('1')};
  expect(events_of(*format.parser(prompt, rules), text, 1) ==
             events_of(*format.parser(prompt, rules), text, text.size()),
         "a reply means the same however it is cut");
  if (const std::optional<Grammar> grammar = format.grammar(prompt, rules)) grammar->accepts(text);
}

void training_data(const Parts& parts) {
  train::DatasetOptions options = {.max_length = 1000, .end_tokens = byte_tokenizer().end_tokens()};
  if (parts.contains("template")) options.chat_template = template_named(parts.at("template"));
  const std::string folder = folder_of({{"data", std::string(part_of(parts, "data"))}});
  for (const train::Row& row : read_dataset(folder + "/data", byte_tokenizer(), options).rows) {
    expect(row.tokens.size() == row.learned.size() && row.learned.back() && !row.learned.front(),
           "a row ends with a learned token, and does not begin with one");
    show_row(row, byte_tokenizer());
  }
}

}  // namespace sprat::fuzz
