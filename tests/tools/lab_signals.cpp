// Usage: lab_signals JOB NUMBER [WAV]. Writes f64 values, and without a file reads them too.
#include <cstdio>

#include "lab/kit/audio.h"
#include "lab/kit/spectral.h"
#include "lab/kit/vector_codec.h"

namespace sprat::lab {
namespace {

template <class Values>
std::vector<double> widened(const Values& values) {
  return {values.begin(), values.end()};
}

std::vector<double> from_file(std::string_view job, const std::string& path, int64_t number) {
  const Sound sound = read_wav(path);
  if (job == "rate") return {static_cast<double>(sound.rate)};
  if (job == "resample") return widened(resampled(sound, number).samples);
  if (job == "second") return widened(loudest_second(sound).samples);
  return widened(job == "log-mel" ? log_mel(sound).to_vector() : sound.samples);
}

// A codec's result is the number of bytes, and then the values that they decode to.
std::vector<double> from_values(std::string_view job, int64_t number) {
  std::vector<double> values;
  for (double value = 0; std::fread(&value, sizeof value, 1, stdin) == 1;) values.push_back(value);
  if (job == "spectrum") return amplitude_spectrum(values);
  if (job == "fft") {
    fft({reinterpret_cast<std::complex<double>*>(values.data()), values.size() / 2});
    return values;
  }
  const Tensor x = tensor(std::vector<float>(values.begin(), values.end()));
  if (job == "features") return widened(fourier_features(x.unsqueeze(1), number).to_vector());
  using enum VectorCodec::Method;
  const auto method = job == "uniform" ? uniform : job == "rotated" ? rotated : codebook;
  const VectorCodec codec = {method, static_cast<int>(number), 5};
  const std::vector<uint8_t> bytes = codec.encode(x.unsqueeze(0));
  values = widened(codec.decode(bytes, x.size(0)).to_vector());
  values.insert(values.begin(), static_cast<double>(bytes.size()));
  return values;
}

}  // namespace
}  // namespace sprat::lab

int main(int count, char** words) {
  try {
    const int64_t number = std::stoll(words[2]);
    const std::vector<double> values = count > 3 ? sprat::lab::from_file(words[1], words[3], number)
                                                 : sprat::lab::from_values(words[1], number);
    std::fwrite(values.data(), sizeof(double), values.size(), stdout);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
