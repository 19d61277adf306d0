// Recordings laid out as Speech Commands is: WORD/SPEAKER_ANYTHING.wav.
#pragma once

#include <optional>

#include "lab/kit/wav.h"
#include "sprat/sprat.h"

namespace sprat::lab {

struct WordClip {
  Sound sound;  ///< its loudest second
  int32_t word;
  /// What its name has before the first underscore. Empty if there is none.
  std::string speaker;
};

struct WordFolders {
  std::vector<std::string> words;
  std::vector<WordClip> clips;
  int64_t cropped = 0;
};

/// All in the order of their names. The word folders may lie one level down, as an archive leaves
/// them. Hidden files, and folders such as _background_noise_, are passed over. Throws unless there
/// are two words, and every WAV file can be read.
WordFolders read_word_folders(const std::string& folder);

/// The i32 rows of WordFolders::clips. None is empty.
struct ClipSplit {
  Tensor training;
  Tensor validation;
  Tensor test;
};

/// Each word's clips at random, as 8 to 1 to 1. Throws if a word has fewer than three.
ClipSplit split_by_clip(const WordFolders& data);

/// The test has all the clips of a random tenth of the speakers, or of one. A tenth of the other
/// clips are for validation. Nothing if the names do not tell two speakers apart.
std::optional<ClipSplit> split_by_speaker(const WordFolders& data);

}  // namespace sprat::lab
