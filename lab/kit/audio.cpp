#include "lab/kit/audio.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "lab/kit/spectral.h"
#include "sprat/base/error.h"
#include "sprat/base/sizes.h"

namespace sprat::lab {
namespace {

constexpr int64_t mel_window = 400;
constexpr int64_t mel_hop = 160;
constexpr int64_t mel_fft = 512;
constexpr int64_t mel_bins = mel_fft / 2 + 1;

// From 1 at 0, down to 0 at ±1.
double hann_bell(double x) {
  return std::abs(x) < 1 ? (1 + std::cos(std::numbers::pi * x)) / 2 : 0;
}

// [mel_bins, mel_bands]
Tensor mel_filters() {
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const Tensor edges = 700 * (exp(linspace(mels(20), mels(8000), mel_bands + 2) / 1127) - 1);
  const Tensor hertz = linspace(0, mel_rate / 2.0, mel_bins).unsqueeze(1);
  const Tensor low = edges.slice(0, 0, mel_bands);
  const Tensor peak = edges.slice(0, 1, mel_bands + 1);
  const Tensor high = edges.slice(0, 2);
  return relu(minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)));
}

}  // namespace

// A windowed sinc. Outputs fall between the inputs in only so many ways, each with its own taps.
Sound resampled(const Sound& sound, int64_t rate) {
  if (sound.rate == rate) return sound;
  constexpr double zero_crossings = 16;
  const int64_t phases = rate / std::gcd(rate, sound.rate);
  const int64_t advance = sound.rate / std::gcd(rate, sound.rate);
  const double cutoff =
      0.95 * std::min(1.0, static_cast<double>(phases) / static_cast<double>(advance));
  const auto reach = static_cast<int64_t>(std::ceil(zero_crossings / cutoff));
  std::vector<float> taps;
  for (int64_t phase = 0; phase < phases; ++phase) {
    for (int64_t i = -reach; i <= reach; ++i) {
      const double x =
          cutoff * static_cast<double>(i * phases - phase) / static_cast<double>(phases);
      const double sinc = x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
      taps.push_back(static_cast<float>(cutoff * sinc * hann_bell(x / zero_crossings)));
    }
  }

  std::vector<float> padded(sound.samples.size() + 2 * reach);
  std::ranges::copy(sound.samples, padded.begin() + reach);
  const int64_t width = 2 * reach + 1;
  Sound result = {std::vector<float>(ceil_div(std::ssize(sound.samples) * phases, advance)), rate};
  for (int64_t at = 0; float& sample : result.samples) {
    const float* own = taps.data() + at % phases * width;
    sample = std::transform_reduce(own, own + width, padded.data() + at / phases, 0.0F);
    at += advance;
  }
  return result;
}

Sound loudest_second(const Sound& sound) {
  const auto energy_at = [&](int64_t i) { return double{sound.samples[i]} * sound.samples[i]; };
  const int64_t length = std::ssize(sound.samples);
  double gained = 0;
  double most = 0;
  int64_t start = 0;
  for (int64_t dropped = 0; dropped + sound.rate < length; ++dropped) {
    gained += energy_at(dropped + sound.rate) - energy_at(dropped);
    if (gained <= most) continue;
    most = gained;
    start = dropped + 1;
  }
  Sound second = {std::vector<float>(sound.rate), sound.rate};
  std::copy_n(sound.samples.begin() + start, std::min(length, sound.rate), second.samples.begin());
  return second;
}

Tensor log_mel(const Sound& sound) {
  const std::vector<float> samples = resampled(sound, mel_rate).samples;
  if (std::ssize(samples) < mel_window) {
    fail(Fault::argument, "a log-mel frame needs {} samples, not {}", mel_window, samples.size());
  }
  std::vector<double> window(mel_window);
  for (int i = 0; i < mel_window; ++i) window[i] = hann_bell(2.0 * i / mel_window - 1);

  const int64_t frames = 1 + (std::ssize(samples) - mel_window) / mel_hop;
  std::vector<float> energies(frames * mel_bins);
  std::vector<std::complex<double>> waves;
  for (int64_t frame = 0; frame < frames; ++frame) {
    const std::span heard(samples.data() + frame * mel_hop, mel_window);
    if (std::ranges::count(heard, 0) == mel_window) continue;
    waves.assign(mel_fft, 0);
    for (int i = 0; i < mel_window; ++i) waves[i] = heard[i] * window[i];
    fft(waves);
    for (int i = 0; i < mel_bins; ++i) {
      energies[frame * mel_bins + i] = static_cast<float>(std::norm(waves[i]));
    }
  }
  return log(1 + matmul(tensor(energies, {frames, mel_bins}), mel_filters()));
}

}  // namespace sprat::lab
