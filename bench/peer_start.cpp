// Usage: peer_start MODEL THREADS CONTEXT PROMPT repacked|plain
// Starts llama.cpp, evaluates one prompt, and prints a line as soon as it has the logits.
#include <llama.h>

#include <cstdio>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  if (count != 6) return 2;
  llama_backend_init();
  llama_model_params loading = llama_model_default_params();
  loading.use_extra_bufts = std::string(arguments[5]) == "repacked";
  llama_model* model = llama_model_load_from_file(arguments[1], loading);
  if (model == nullptr) return 1;

  llama_context_params settings = llama_context_default_params();
  settings.n_threads = settings.n_threads_batch = std::stoi(arguments[2]);
  settings.n_ctx = std::stoi(arguments[3]);
  llama_context* context = llama_init_from_model(model, settings);
  if (context == nullptr) return 1;

  const int length = std::stoi(arguments[4]);
  std::vector<llama_token> prompt(length);
  for (int i = 0; i < length; ++i) prompt[i] = 1 + 1000 * i;
  if (llama_decode(context, llama_batch_get_one(prompt.data(), length)) != 0) return 1;
  std::printf("%g\n", llama_get_logits_ith(context, -1)[0]);
  std::fflush(stdout);
  llama_free(context);
  llama_model_free(model);
}
