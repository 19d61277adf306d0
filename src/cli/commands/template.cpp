#include <filesystem>

#include "cli/command.h"
#include "cli/locate.h"
#include "cli/terminal.h"
#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/io/gguf.h"
#include "sprat/io/old/records.h"
#include "sprat/text/chat_template.h"

namespace sprat::cli {
namespace {

// A template may have any name, or be a pipe: it is any file that is not a model's.
bool is_jinja_file(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(name, ignored);
  if (!fs::exists(status)) return name.ends_with(".jinja");
  if (!fs::is_regular_file(status)) return fs::is_fifo(status);
  for (const std::string_view ending : {".gguf", ".safetensors", ".json"}) {
    if (name.ends_with(ending)) return false;
  }
  return !has_gguf_signature(MappedFile(name).text());
}

ChatTemplate load_template(const std::string& name) {
  if (is_jinja_file(name)) return ChatTemplate::from_file(name);
  // A folder needs no more than its template, which is too little to count as a model.
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored)) {
    if (const auto found = ChatTemplate::from_folder(name)) return *found;
  }
  const ModelLocation model = locate_model(name, Needs::tokenizer);
  std::optional<ChatTemplate> found;
  if (!model.is_gguf) {
    found = ChatTemplate::from_folder(model.path);
  } else if (!old::has_signature(MappedFile(model.path).text())) {
    found = ChatTemplate::from_gguf(GgufFile(model.path, FileExtent::header));
  }
  if (!found) {
    fail(Fault::unsupported, "{} has no chat template; name a chat model or a Jinja file", name);
  }
  return *found;
}

class TemplateCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "template",
            .summary = "Turn a JSON object with messages, on standard input, into a prompt",
            .options = {{.names = "MODEL",
                         .target = &model_,
                         .help = "A model, whose weights are not needed, or a Jinja file",
                         .required = true}},
            .examples = {R"(echo '{"messages": [{"role": "user", "content": "Hi"}]}' | )"
                         "sprat template smollm2",
                         "sprat template chat_template.jinja < request.json"}};
  }

  void run() override {
    const ChatTemplate chat_template = load_template(*model_);
    if (is_terminal(Stream::input)) note("Reading standard input; end it with Ctrl-D.");
    const std::string prompt = chat_template.render_json(read_input(), "standard input");
    print(is_terminal(Stream::output) ? printable(prompt, "\n\t") : prompt);
  }

 private:
  std::optional<std::string> model_;
};

}  // namespace

std::unique_ptr<Command> make_template_command() { return std::make_unique<TemplateCommand>(); }

}  // namespace sprat::cli
