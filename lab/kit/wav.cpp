#include "lab/kit/wav.h"

#include <sndfile.h>

#include <cmath>
#include <memory>
#include <numeric>

#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/shared_library.h"

namespace sprat::lab {
namespace {

struct Sndfile {
  SharedLibrary library{{"libsndfile.so.1", "libsndfile.1.dylib"},
                        "reading sound needs libsndfile; install it (apt-get install libsndfile1, "
                        "or brew install libsndfile)"};

  decltype(&sf_open) open = library.function<decltype(sf_open)>("sf_open");
  decltype(&sf_close) close = library.function<decltype(sf_close)>("sf_close");
  decltype(&sf_strerror) error = library.function<decltype(sf_strerror)>("sf_strerror");
  decltype(&sf_readf_float) read = library.function<decltype(sf_readf_float)>("sf_readf_float");
  decltype(&sf_get_chunk_iterator) find_chunk =
      library.function<decltype(sf_get_chunk_iterator)>("sf_get_chunk_iterator");
  decltype(&sf_get_chunk_size) measure_chunk =
      library.function<decltype(sf_get_chunk_size)>("sf_get_chunk_size");
};

// libsndfile reads as much as there is, and does not say that it was promised more.
void expect_whole_wav(const Sndfile& sndfile, SNDFILE* sound, const MappedFile& file) {
  constexpr size_t shortest_header = 44;
  constexpr size_t unknown_length = 0x7FFF0000;  // and above, from a program that wrote to a pipe
  SF_CHUNK_INFO data = {.id = "data", .id_size = 4};
  const SF_CHUNK_ITERATOR* chunk = sndfile.find_chunk(sound, &data);
  if (chunk == nullptr || sndfile.measure_chunk(chunk, &data) != 0) return;
  if (data.datalen < unknown_length && data.datalen + shortest_header > file.bytes().size()) {
    fail(Fault::file, "{} is cut short: it should have {} bytes of sound, but has {} in all",
         file.path(), data.datalen, file.bytes().size());
  }
}

}  // namespace

Sound read_wav(const std::string& path) {
  const MappedFile file(path);
  if (file.bytes().empty()) fail(Fault::file, "{} is empty", path);
  if (file.text().size() < 12 || file.text().substr(8, 4) != "WAVE") {
    fail(Fault::file, "{} is not a WAV file; convert it, as with 'ffmpeg -i FILE clip.wav'", path);
  }
  static const Sndfile sndfile;
  SF_INFO format = {};
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> opened(
      sndfile.open(path.c_str(), SFM_READ, &format), sndfile.close);
  if (!opened) fail(Fault::file, "{} is a damaged WAV file: {}", path, sndfile.error(nullptr));
  expect_whole_wav(sndfile, opened.get(), file);
  if (format.samplerate < 1000 || format.samplerate > 384000) {
    fail(Fault::file, "{} has a sample rate of {} Hz, and not one from 1000 to 384000", path,
         format.samplerate);
  }

  Sound sound = {.rate = format.samplerate};
  constexpr int64_t block_frames = 4096;
  std::vector<float> block(block_frames * format.channels);
  while (const int64_t frames = sndfile.read(opened.get(), block.data(), block_frames)) {
    for (int64_t i = 0; i < frames; ++i) {
      const float* frame = block.data() + i * format.channels;
      const double mean = std::accumulate(frame, frame + format.channels, 0.0) / format.channels;
      if (!std::isfinite(mean)) {
        fail(Fault::file, "sample {} of {} is not finite", sound.samples.size(), path);
      }
      sound.samples.push_back(static_cast<float>(mean));
    }
  }
  if (sound.samples.empty()) fail(Fault::file, "{} has no samples", path);
  return sound;
}

}  // namespace sprat::lab
