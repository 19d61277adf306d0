#include "cli/command.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "sprat/base/json.h"
#include "sprat/base/strings.h"
#include "sprat/io/gguf.h"
#include "sprat/text/tokenizer.h"

namespace sprat::cli {
namespace {

Tokenizer load_tokenizer(const std::string& model, const std::optional<std::string>& type) {
  const ModelLocation location = locate_model(model, Needs::tokenizer, type);
  if (!location.is_gguf) return Tokenizer::from_folder(location.path);
  return Tokenizer::from_gguf(GgufFile(location.path, FileExtent::header, location.model_type));
}

std::vector<Token> read_ids(const Tokenizer& tokenizer) {
  const Json ids = Json::parse(read_input(), "standard input");
  if (!ids.is_array()) ids.reject("a JSON array of token ids");
  std::vector<Token> tokens;
  for (const Json& id : ids.items()) {
    if (id.integer() < 0 || id.integer() >= tokenizer.size()) {
      id.reject(formatted("a token id from 0 to {}", tokenizer.size() - 1));
    }
    tokens.push_back(static_cast<Token>(id.integer()));
  }
  return tokens;
}

class TokenizeCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "tokenize",
            .summary = "Turn standard input into a JSON array of token ids, or back",
            .options = {{.names = "MODEL",
                         .target = &model_,
                         .help = "A GGUF file, a folder or a Hub id; no weights are needed",
                         .required = true},
                        model_type_option(&model_type_),
                        {"--no-special", &no_special_,
                         "Add no special tokens and read their names as plain text; with --decode, "
                         "leave them out"},
                        {"--decode", &decode_, "Read a JSON array of ids and print their text"}},
            .examples = {"printf 'Hello world' | sprat tokenize smollm2",
                         "echo '[19556, 905]' | sprat tokenize smollm2 --decode"}};
  }

  void run() override {
    const Tokenizer tokenizer = load_tokenizer(*model_, model_type_);
    for (const std::string& warning : tokenizer.warnings()) note(warning);
    if (is_terminal(Stream::input)) note("Reading standard input; end it with Ctrl-D.");
    if (decode_) {
      std::vector<Token> tokens = read_ids(tokenizer);
      if (no_special_) std::erase_if(tokens, [&](Token id) { return tokenizer.is_special(id); });
      const std::string text = tokenizer.decode(tokens);
      print(is_terminal(Stream::output) ? printable(text, "\n\t") + "\n" : text);
    } else {
      const EncodeOptions options{.add_special = !no_special_, .parse_special = !no_special_};
      print("[" + join(tokenizer.encode(read_input(), options)) + "]\n");
    }
  }

 private:
  std::optional<std::string> model_;
  std::optional<std::string> model_type_;
  bool no_special_ = false;
  bool decode_ = false;
};

}  // namespace

std::unique_ptr<Command> make_tokenize_command() { return std::make_unique<TokenizeCommand>(); }

}  // namespace sprat::cli
