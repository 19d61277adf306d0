#include "cli/command.h"
#include "cli/lab_command.h"

namespace sprat::cli {

// Each is defined in commands/NAME.cpp.
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_serve_command();
std::unique_ptr<Command> make_embed_command();
std::unique_ptr<Command> make_rerank_command();
std::unique_ptr<Command> make_predict_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_quantize_command();
std::unique_ptr<Command> make_perplexity_command();
std::unique_ptr<Command> make_finetune_command();
std::unique_ptr<Command> make_train_command();
std::unique_ptr<Command> make_ops_command();
std::unique_ptr<Command> make_devices_command();
std::unique_ptr<Command> make_tokenize_command();
std::unique_ptr<Command> make_template_command();
std::unique_ptr<Command> make_pull_command();
std::unique_ptr<Command> make_list_command();
std::unique_ptr<Command> make_rm_command();

Commands all_commands() {
  Commands commands;
  commands.push_back(make_run_command());
  commands.push_back(make_serve_command());
  commands.push_back(make_embed_command());
  commands.push_back(make_rerank_command());
  commands.push_back(make_predict_command());
  commands.push_back(make_bench_command());
  commands.push_back(make_inspect_command());
  commands.push_back(make_quantize_command());
  commands.push_back(make_perplexity_command());
  commands.push_back(make_finetune_command());
  commands.push_back(make_train_command());
  commands.push_back(std::make_unique<LabCommand>());
  commands.push_back(make_ops_command());
  commands.push_back(make_devices_command());
  commands.push_back(make_tokenize_command());
  commands.push_back(make_template_command());
  commands.push_back(make_pull_command());
  commands.push_back(make_list_command());
  commands.push_back(make_rm_command());
  return commands;
}

}  // namespace sprat::cli
