// From a sound to the picture that a network hears.
#pragma once

#include "lab/kit/wav.h"
#include "sprat/sprat.h"

namespace sprat::lab {

inline constexpr int64_t mel_rate = 16000;
inline constexpr int64_t mel_bands = 24;

/// The same sound at another rate, without what either rate is too low to hold.
Sound resampled(const Sound& sound, int64_t rate);

/// Exactly one second: the loudest, or the whole sound and then silence.
Sound loudest_second(const Sound& sound);

/// [frames, mel_bands]: ln(1 + energy) in triangular bands, even in mels from 20 to 8,000 Hz. The
/// sound is resampled to mel_rate, and a frame is a Hann window of 400 samples, one every 160.
Tensor log_mel(const Sound& sound);

}  // namespace sprat::lab
