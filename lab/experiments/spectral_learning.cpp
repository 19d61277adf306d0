#include <algorithm>
#include <numbers>

#include "lab/core/run.h"
#include "lab/kit/spectral.h"
#include "lab/kit/training.h"

namespace sprat::lab::spectral_learning {

constexpr int points = 128;

std::vector<double> three_waves() {
  std::vector<double> samples(points);
  for (int i = 0; i < points; ++i) {
    const double angle = 2 * std::numbers::pi * (i - points / 2.0) / points;
    samples[i] = (std::sin(angle) + std::sin(3 * angle) + std::sin(9 * angle)) / 3;
  }
  return samples;
}

void perform(Run& run) {
  const std::vector<double> target = three_waves();
  const std::vector<double> wanted = amplitude_spectrum(target);
  const auto from_third = [&](int cycles) { return std::abs(wanted[cycles] - 1.0 / 3); };
  run.find("target amplitudes, off 1/3", std::max({from_third(1), from_third(3), from_third(9)}));

  const Tensor x = (arange(points) / points - 0.5).unsqueeze(1);
  const Tensor y =
      tensor(std::vector<float>(target.begin(), target.end()), {points, 1}).to(run.device());
  const Words names = {"raw", "fourier"};
  const Tensor inputs[] = {(x * 4).to(run.device()),
                           fourier_features(x, run.integer("bands")).to(run.device())};
  nn::MLP nets[] = {nn::MLP({1, 32, 32, 1}), nn::MLP({inputs[1].size(1), 32, 32, 1})};
  for (nn::MLP& net : nets) net.to(run.device());
  optim::SGD optimizers[] = {{nets[0].parameters(), run.number("rate"), {.momentum = 0.9}},
                             {nets[1].parameters(), run.number("rate"), {.momentum = 0.9}}};
  const auto curve = [&](int net) { return nets[net](inputs[net]); };
  const auto miss = [&](int net, int cycles) {
    return std::abs(amplitude_spectrum(curve(net))[cycles].item() - wanted[cycles]);
  };

  const auto step = [&] {
    std::vector<Tensor> losses;
    for (const int net : {0, 1}) {
      losses.push_back(descend(optimizers[net], nn::functional::mse_loss(curve(net), y)));
    }
    if (run.step() == std::min<int64_t>(200, run.integer("steps"))) {
      run.find("raw net at step 200: error at 1 cycle over that at 9", miss(0, 1) / miss(0, 9));
    }
    return losses;
  };
  const auto losses = run.train(names, step, [&]() -> Picture {
    const auto spectrum = [](const std::string& name, const Tensor& samples) {
      return Series{name, arange(17), amplitude_spectrum(samples).slice(0, 0, 17),
                    Series::Style::bars};
    };
    Plot curves = {"The curves", "x", "y", {{"target", x, y, Series::Style::dots}}};
    Plot spectra = {"Their spectra", "cycles", "amplitude", {spectrum("target", y)}};
    for (const int net : {0, 1}) {
      curves.series.push_back({names[net], x, curve(net)});
      spectra.series.push_back(spectrum(names[net], curve(net)));
      for (const int cycles : {1, 3, 9}) {
        run.measure("amplitude error", miss(net, cycles),
                    formatted("{} at {}", names[net], cycles));
      }
    }
    return {curves, spectra};
  });
  run.find("raw loss, last over first", losses[0].ratio());
  run.find("fourier loss, last over first", losses[1].ratio());
  run.find("error at 9 cycles: fourier over raw", miss(1, 9) / miss(0, 9));
}

Experiment experiment() {
  return {
      .name = "spectral-learning",
      .topic = "foundations",
      .question = "Which does a network learn first, slow waves or fast ones?",
      .about =
          "The target is three equal waves, of 1, 3 and 9 cycles. A network that sees only x "
          "learns the slowest first, and may never reach the fastest. Its twin also sees sines "
          "and cosines of x, and learns all three at once.",
      .parameters = {steps(1000, 3000),
                     rate(0.01, 0.1),
                     {"bands", "Pairs of sines and cosines", Parameter::Kind::integer, 9, 1, 16}},
      .metrics = {"loss", "amplitude error"},
      .picture = "spectral_learning",
      .evidence = {at_most("target amplitudes, off 1/3", 1e-10),
                   below("raw net at step 200: error at 1 cycle over that at 9", 0.5),
                   below("raw loss, last over first", 0.8),
                   below("fourier loss, last over first", 0.05),
                   below("error at 9 cycles: fourier over raw", 0.1)},
      .devices = Devices::any,
      .run = perform};
}

}  // namespace sprat::lab::spectral_learning
