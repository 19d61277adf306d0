#include "lab/core/run.h"
#include "lab/kit/idx.h"
#include "lab/kit/training.h"
#include "sprat/base/error.h"

namespace sprat::lab::mnist {

constexpr int64_t batch = 50;

Digits standardised(const Digits& digits) {
  return {(digits.images / 255 - 0.1307) / 0.3081, digits.labels};
}

Digits part(const Digits& digits, int64_t start, int64_t end) {
  return {digits.images.slice(0, start, end), digits.labels.slice(0, start, end)};
}

// A few hundred images at a time, so that the feature maps stay small.
Tensor logits_of(const nn::Layer& model, const Tensor& images) {
  const NoGrad scope;
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < images.size(0); i += 250)
    parts.push_back(model(images.slice(0, i, i + 250)));
  return cat(parts, 0);
}

Images mistakes(const Tensor& logits, const Digits& digits) {
  const auto answers = logits.argmax(1).to_vector<int32_t>();
  const auto labels = digits.labels.to_vector<int32_t>();
  std::vector<int32_t> rows;
  Words captions;
  for (int32_t i = 0; i < std::ssize(labels) && rows.size() < 8; ++i) {
    if (answers[i] == labels[i]) continue;
    rows.push_back(i);
    captions.push_back(formatted("{}, not {}", labels[i], answers[i]));
  }
  if (rows.empty()) return {.title = "The CNN misreads none"};
  return {"Some that the CNN misreads", digits.images.squeeze(1)[tensor(rows)], captions};
}

void perform(Run& run) {
  const Digits all = standardised(read_digits(run.data(), "train"));
  const Digits test = standardised(read_digits(run.data(), "t10k"));
  const int64_t count = all.labels.size(0);
  if (count < 20) fail(Fault::file, "{} has {} training images, and needs 20", run.data(), count);
  const Digits validation = part(all, 0, count / 20);
  const Digits train = part(all, count / 20, count);

  const nn::Sequential mlp(nn::Flatten(), nn::MLP({784, 256, 128, 10}));
  const nn::Sequential cnn(nn::Conv2d(1, 16, 5, {.stride = 2}), nn::ReLU(),      //
                           nn::Conv2d(16, 32, 3), nn::MaxPool2d(2), nn::ReLU(),  //
                           nn::Flatten(), nn::Linear(32 * 5 * 5, 10));
  optim::AdamW for_mlp(mlp.parameters());
  optim::AdamW for_cnn(cnn.parameters());
  const optim::Schedule schedule = {run.number("rate"), optim::Schedule::Decay::linear,
                                    run.integer("steps") / 10, run.integer("steps")};

  std::vector<Tensor> batches;
  const auto step = [&] {
    if (batches.empty()) batches = shuffled_batches(train.labels.size(0), batch);
    const Tensor x = train.images[batches.back()];
    const Tensor y = train.labels[batches.back()];
    batches.pop_back();
    for_mlp.set_lr(schedule.rate(run.step() - 1));
    for_cnn.set_lr(2 * for_mlp.lr());
    return std::vector{descend(for_mlp, nn::functional::cross_entropy(mlp(x), y)),
                       descend(for_cnn, nn::functional::cross_entropy(cnn(x), y))};
  };
  const Words names = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
  run.train({"MLP", "CNN"}, step, [&] {
    Picture picture;
    Tensor logits;
    for (const auto& [name, model] : {std::pair("MLP", &mlp), std::pair("CNN", &cnn)}) {
      logits = logits_of(*model, validation.images);
      run.measure("validation accuracy", accuracy(logits, validation.labels), name);
      picture.emplace_back(Heatmap{formatted("The {} on held-out digits", name),
                                   confusion(logits, validation.labels), "written", names,
                                   "read as", names});
    }
    picture.emplace_back(mistakes(logits, validation));
    return picture;
  });
  run.find("training images", static_cast<double>(train.labels.size(0)));
  run.find("test accuracy of the MLP", accuracy(logits_of(mlp, test.images), test.labels));
  run.find("test accuracy of the CNN", accuracy(logits_of(cnn, test.images), test.labels));
}

Experiment experiment() {
  return {.name = "mnist",
          .topic = "vision and sound",
          .question = "What does knowing that pixels have neighbours gain on handwriting?",
          .about =
              "A dense network of 235,000 parameters and a convolutional one of 13,000 learn the "
              "same batches of handwritten digits. One training image in twenty is held out for "
              "the curves and pictures, and the test set is read once, at the end.",
          .parameters = {steps(900, 50000, "Batches of 50"), rate(0.003, 0.1)},
          .metrics = {"loss", "validation accuracy"},
          .picture = "confusion_matrix",
          .evidence = {at_least("test accuracy of the MLP", 0.95),
                       at_least("test accuracy of the CNN", 0.975)},
          .data = "mnist",
          .run = perform};
}

}  // namespace sprat::lab::mnist
