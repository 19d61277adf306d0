#include <algorithm>
#include <cmath>
#include <deque>

#include "lab/core/run.h"
#include "lab/kit/audio.h"
#include "lab/kit/scratch_folder.h"
#include "lab/kit/training.h"
#include "lab/kit/word_folders.h"
#include "sprat/base/error.h"

namespace sprat::lab::speech_commands {

using Rows = std::vector<int32_t>;

struct Listener : nn::Layer {
  explicit Listener(int64_t words) : out(64, words) {}

  nn::Members members() override {
    return {{"sounds", sounds}, {"syllables", syllables}, {"out", out}};
  }
  Tensor forward(const Tensor& x) const override {
    return out(relu(syllables(relu(sounds(x)))).max(2));
  }

  nn::Conv1d sounds{mel_bands, 64, 5, {.stride = 2, .padding = 2}};
  nn::Conv1d syllables{64, 64, 5, {.padding = 2}};
  nn::Linear out;
};

/// [mel_bands, 32]. Every clip is made equally loud, and loses the pitches that are too high for
/// `least_rate`, so that neither the microphone nor the file's rate gives a word away.
Tensor heard(const Sound& second, int64_t least_rate) {
  Sound sound = resampled(second, least_rate);
  const auto [low, high] = std::ranges::minmax(sound.samples);
  for (float& sample : sound.samples) sample *= 10 / std::max({-low, high, 1e-6F});
  return log_mel(sound).slice(0, 0, 96).reshape({32, 3, mel_bands}).mean(1).transpose(0, 1) / 4;
}

/// A model, its share of the clips, and the state in which it did best on those for validation.
struct Learner {
  Learner(int64_t words, ClipSplit clips)
      : model(words), optimizer(model.parameters()), split(std::move(clips)) {}

  Tensor epoch(const Tensor& x, const Tensor& y, double rate) {
    optimizer.set_lr(rate);
    for (const Tensor& batch : shuffled_batches(split.training.size(0), 32)) {
      const Tensor rows = split.training[batch];
      const Tensor clips = x[rows] * uniform({rows.size(0), 1, 1}, 0.7, 1.3);
      descend(optimizer, nn::functional::cross_entropy(model(clips), y[rows]));
    }
    const NoGrad scope;
    const Tensor loss =
        nn::functional::cross_entropy(model(x[split.validation]), y[split.validation]);
    if (loss.item() < best_loss) {
      best_loss = loss.item();
      for (const auto& [name, values] : model.state_dict()) best[name] = values.clone();
    }
    return loss;
  }

  Listener model;
  optim::AdamW optimizer;
  ClipSplit split;
  StateDict best;
  double best_loss = INFINITY;
};

Table ranking(const std::string& path, const Words& words, const Tensor& logits) {
  const std::vector<float> shares = softmax(logits, -1).to_vector();
  Rows order = arange(std::ssize(words)).to_vector<int32_t>();
  std::ranges::stable_sort(order, std::greater(), [&](int32_t word) { return shares[word]; });
  order.resize(std::min<size_t>(3, order.size()));
  Table table = {"What " + path + " says", {"Word", "Probability"}};
  for (const int32_t word : order)
    table.rows.push_back({words[word], formatted("{:.3f}", shares[word])});
  return table;
}

void perform(Run& run) {
  const auto wav = run.option("wav");
  const Sound asked = wav ? loudest_second(read_wav(*wav)) : Sound();
  if (wav && std::ranges::min(asked.samples) == std::ranges::max(asked.samples)) {
    fail(Fault::file, "{} is silent", *wav);
  }
  const WordFolders data = read_word_folders(run.data());
  int64_t least_rate = mel_rate;
  for (const WordClip& clip : data.clips) least_rate = std::min(least_rate, clip.sound.rate);
  std::vector<Tensor> features;
  Rows words;
  for (const WordClip& clip : data.clips) {
    features.push_back(heard(clip.sound, least_rate));
    words.push_back(clip.word);
  }
  const Tensor x = stack(features);
  const Tensor y = tensor(words);
  run.find("clips", static_cast<double>(data.clips.size()));
  run.find("clips cropped to their loudest second", static_cast<double>(data.cropped));

  std::deque<Learner> learners;
  Words names = {"new clips"};
  learners.emplace_back(std::ssize(data.words), split_by_clip(data));
  if (const auto split = split_by_speaker(data)) {
    names.emplace_back("new speakers");
    learners.emplace_back(std::ssize(data.words), *split);
  }
  const auto answers = [&](size_t i) { return learners[i].model(x[learners[i].split.test]); };
  const auto truth = [&](size_t i) { return y[learners[i].split.test]; };
  const auto confusions = [&] {
    Picture picture;
    for (size_t i = 0; i < names.size(); ++i) {
      picture.emplace_back(Heatmap{"On " + names[i], confusion(answers(i), truth(i)), "said",
                                   data.words, "heard", data.words});
    }
    return picture;
  };

  const auto epoch = [&] {
    const double left = 1 - static_cast<double>(run.step() - 1) / run.number("steps");
    std::vector<Tensor> losses;
    losses.reserve(learners.size());
    for (Learner& learner : learners)
      losses.push_back(learner.epoch(x, y, run.number("rate") * left));
    return losses;
  };
  run.train(names, epoch, [&] {
    for (size_t i = 0; i < names.size(); ++i) {
      run.measure("accuracy", accuracy(answers(i), truth(i)), names[i]);
    }
    return confusions();
  });

  const NoGrad scope;
  for (size_t i = 0; i < names.size(); ++i) {
    learners[i].model.load_state_dict(learners[i].best);
    run.find("accuracy on " + names[i], accuracy(answers(i), truth(i)));
  }
  const ScratchFolder folder;
  save_file(learners[0].best, folder.file("listener"));
  Listener reloaded(std::ssize(data.words));
  reloaded.load_state_dict(load_file(folder.file("listener")));
  run.find("change after saving and loading",
           abs(reloaded(x[learners[0].split.test]) - answers(0)).max());

  Picture picture = confusions();
  if (wav) {
    const Tensor logits = learners[0].model(heard(asked, least_rate).unsqueeze(0));
    picture.emplace_back(ranking(*wav, data.words, logits));
  }
  run.show(picture);
}

Experiment experiment() {
  return {.name = "speech-commands",
          .topic = "vision and sound",
          .question = "Can a network tell spoken words apart, even in a voice that it never heard?",
          .about =
              "Each second of sound becomes a log-mel picture, and two convolutions slide along "
              "its time. One model is tested on new clips of the voices that it knows. Another "
              "never hears a tenth of the speakers, or one at least, and is tested on them. The "
              "loss is on validation clips, and the epoch at which it was least is kept.",
          .parameters = {steps(20, 200, "Epochs"), rate(0.005, 0.1)},
          .options = {{"wav", "A recording of one word, for which the likeliest three are listed"}},
          .metrics = {"loss", "accuracy"},
          .picture = "confusion_matrix",
          .evidence = {at_least("accuracy on new clips", 0.9),
                       equals("change after saving and loading", 0)},
          .data = "speech-commands",
          .run = perform};
}

}  // namespace sprat::lab::speech_commands
