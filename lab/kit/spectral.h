// Signals as sums of waves.
#pragma once

#include <complex>

#include "sprat/sprat.h"

namespace sprat::lab {

/// The discrete Fourier transform, in place and unscaled, as numpy.fft.fft. Throws unless the
/// length is a power of two.
void fft(std::span<std::complex<double>> values);

/// For n samples, the amplitude of the wave with each number of cycles from 0 to n / 2.
std::vector<double> amplitude_spectrum(std::span<const double> samples);
Tensor amplitude_spectrum(const Tensor& samples);

/// [count, 1 + 2 * bands], for x [count, 1]: x, and then sin 2πkx and cos 2πkx for each k from 1.
Tensor fourier_features(const Tensor& x, int64_t bands);

}  // namespace sprat::lab
