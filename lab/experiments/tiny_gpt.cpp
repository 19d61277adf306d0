#include <cmath>

#include "lab/core/run.h"
#include "lab/kit/character_gpt.h"
#include "lab/kit/scratch_folder.h"
#include "lab/kit/training.h"
#include "sprat/base/utf8.h"
#include "sprat/generate/engine.h"
#include "sprat/generate/generation.h"
#include "sprat/models/checkpoint.h"

namespace sprat::lab::tiny_gpt {

std::string corpus_for(const Run& run) {
  const std::optional<std::string> path = run.option("corpus");
  if (!path) return toy_sentences(600);
  const std::string text = join(lines_of(utf8_text(read_file(*path), *path)), "\n");
  if (text.size() >= 200) return text;
  fail(Fault::file, "{} should have at least 200 characters, not {}", *path, text.size());
}

// Writing goes a character at a time, which is no work for a GPU.
train::Gpt on_cpu(train::Gpt model) {
  model.to("cpu");
  return model;
}

// The engine of `sprat run` has kernels and a cache of its own, and is on the CPU.
void compare_with_engine(Run& run, const train::Gpt& model, const std::string& path,
                         const std::string& prompt) {
  const Checkpoint checkpoint(locate_model(path));
  const Tokenizer tokenizer = checkpoint.tokenizer();
  const Decoder decoder = checkpoint.load_decoder(nullptr).decoder;
  Engine engine(decoder);
  Sequence sequence(engine);
  sequence.append(tokenizer.encode(prompt));
  run.find("change in a logit in the engine",
           abs(tensor(sequence.logits()) - tensor(next_logits(model, prompt))).max());

  const Sampling greedy = {.temperature = 0};
  const Generation cached(sequence, tokenizer.encode(prompt),
                          {.sampling = greedy, .max_tokens = 40});
  engine.run();
  run.find("cached text equals uncached", tokenizer.decode(cached.completion().tokens) ==
                                              continuation(on_cpu(model), prompt, 40, greedy));
}

void perform(Run& run) {
  const std::string text = corpus_for(run);
  const std::string prompt = text.substr(0, 4);
  const size_t cut = text.size() / 10 * 9;
  const Tensor training = character_tokens(text.substr(0, cut));
  const Tensor held_out = character_tokens(text.substr(cut));

  train::Gpt model = new_character_gpt();
  train::Gpt shallow = new_character_gpt();
  shallow.load_state_dict(model.state_dict());
  model.to(run.device());
  shallow.to(run.device());
  for (const train::GptBlock& block : shallow.blocks) {
    for (Tensor parameter : block.parameters()) parameter.requires_grad_(false);
  }
  optim::AdamW whole(model.parameters());
  optim::AdamW head({shallow.embedding.weight, shallow.norm.weight, shallow.norm.bias});
  const Tensor starts = random_starts(model, held_out, 32);
  const double at_first = window_loss(model, held_out, starts).item();

  const auto step = [&] {
    const double left = 1 - 0.9 * static_cast<double>(run.step()) / run.number("steps");
    for (optim::AdamW* optimizer : {&whole, &head}) optimizer->set_lr(run.number("rate") * left);
    const Tensor batch = random_starts(model, training, 8);
    return std::vector{descend(whole, window_loss(model, training, batch), 1),
                       descend(head, window_loss(shallow, training, batch), 1)};
  };
  run.train({"whole model", "head only"}, step, [&]() -> Picture {
    run.measure("held-out perplexity", std::exp(window_loss(model, held_out, starts).item()));
    const Sampling sampling = {.temperature = 0.8, .top_k = 8, .seed = run.seed()};
    return {Text{"A sample", prompt + continuation(on_cpu(model), prompt, 100, sampling)}};
  });
  const double loss = window_loss(model, held_out, starts).item();
  const double head_loss = window_loss(shallow, held_out, starts).item();
  run.find("held-out perplexity", std::exp(loss));
  run.find("head only: held-out loss over the first", head_loss / at_first);
  run.find("whole model: held-out loss over the head's", loss / head_loss);

  const ScratchFolder scratch;
  save_file(model.state_dict(), scratch.file("state"));
  shallow.load_state_dict(load_file(scratch.file("state")));
  run.find("change in a logit on reloading",
           abs(tensor(next_logits(shallow, prompt)) - tensor(next_logits(model, prompt))).max());
  const std::string path = run.option("output").value_or(scratch.file("model.tgpt"));
  compare_with_engine(run, model, save_tgpt(model, path), prompt);
}

Experiment experiment() {
  return {.name = "tiny-gpt",
          .topic = "text",
          .question = "Can guessing the next character teach a model to write?",
          .about =
              "A GPT of two layers sees 16 characters at a time, from sentences whose verbs agree "
              "with their subjects. Its samples come from the model alone: watch words form, and "
              "then grammar. A twin with frozen layers trains only its head, which is also its "
              "embedding. At the end the model is saved, and run by the engine of 'sprat run'.",
          .parameters = {steps(400, 20000), rate(0.005, 0.1)},
          .options = {{"corpus", "A file of text to learn instead"},
                      {"output", "A TGPT file to save the model in, for 'sprat run'"}},
          .metrics = {"loss", "held-out perplexity"},
          .picture = "text_sample",
          .evidence = {below("head only: held-out loss over the first", 0.8),
                       below("whole model: held-out loss over the head's", 0.95),
                       equals("change in a logit on reloading", 0),
                       below("change in a logit in the engine", 5e-4),
                       equals("cached text equals uncached", 1)},
          .devices = Devices::any,
          .is_quick = true,
          .run = perform};
}

}  // namespace sprat::lab::tiny_gpt
