#include "lab/kit/spectral.h"

#include <bit>
#include <numbers>

#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

// The first half of the roots of unity, clockwise. Those of the latest size are kept.
const std::complex<double>* unit_roots(size_t size) {
  thread_local std::vector<std::complex<double>> roots;
  if (roots.size() != size / 2) {
    roots.resize(size / 2);
    const double angle = -2 * std::numbers::pi / static_cast<double>(size);
    for (size_t i = 0; i < size / 2; ++i)
      roots[i] = std::polar(1.0, angle * static_cast<double>(i));
  }
  return roots.data();
}

}  // namespace

void fft(std::span<std::complex<double>> values) {
  const size_t size = values.size();
  if (!std::has_single_bit(size)) {
    fail(Fault::argument, "an FFT takes a power of two of values, not {}", size);
  }
  for (size_t i = 1, reversed = 0; i < size; ++i) {
    size_t bit = size / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
  const std::complex<double>* roots = unit_roots(size);
  for (size_t half = 1, stride = size / 2; half < size; half *= 2, stride /= 2) {
    for (size_t first = 0; first < size; first += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const std::complex<double> turned = values[first + half + i] * roots[i * stride];
        values[first + half + i] = values[first + i] - turned;
        values[first + i] += turned;
      }
    }
  }
}

std::vector<double> amplitude_spectrum(std::span<const double> samples) {
  std::vector<std::complex<double>> waves(samples.begin(), samples.end());
  fft(waves);
  std::vector<double> amplitudes;
  for (size_t cycles = 0; cycles <= waves.size() / 2; ++cycles) {
    const bool has_mirror = cycles != 0 && 2 * cycles != waves.size();
    amplitudes.push_back(std::abs(waves[cycles]) * (has_mirror ? 2 : 1) /
                         static_cast<double>(waves.size()));
  }
  return amplitudes;
}

Tensor amplitude_spectrum(const Tensor& samples) {
  const std::vector<float> narrow = samples.to_vector();
  const auto amplitudes = amplitude_spectrum(std::vector<double>(narrow.begin(), narrow.end()));
  return tensor(std::vector<float>(amplitudes.begin(), amplitudes.end()));
}

Tensor fourier_features(const Tensor& x, int64_t bands) {
  const Tensor angles = x * arange(1, bands + 1) * (2 * std::numbers::pi);
  return cat({x, stack({sin(angles), cos(angles)}, -1).flatten(1)}, 1);
}

}  // namespace sprat::lab
