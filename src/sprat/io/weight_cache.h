// The folder of files that hold packed weights for mapping, and the header of such a file.
// docs/architecture.md gives the format.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "sprat/base/mapped_file.h"

namespace sprat::weight_cache {

inline constexpr std::string_view extension = ".mapped";
/// Follows the name of a file that is being made.
inline constexpr std::string_view draft_extension = ".incomplete";

/// A file that weights were read from, as it was then.
struct Source {
  std::string path;  ///< with every link resolved
  int64_t bytes = 0;
  int64_t modified_ns = 0;

  static Source of(const MappedFile& file);
  bool operator==(const Source&) const = default;
};

struct Header {
  /// The model's folder or GGUF file. A file's last link is kept, since it may leave a repository.
  std::string model;
  /// What the matrices were rounded to. Empty if they are as stored.
  std::string mix;
  std::vector<Source> sources;
  /// A digest of everything that decides the bytes after the header.
  std::string key;
  int64_t data_bytes = 0;
  /// The time of last change that the file is given. Any later write to it shows as another.
  std::time_t sealed = 0;

  /// As it starts a file, padded to whole pages.
  std::string bytes() const;
};

enum class State { sound, unfinished, damaged, other_version, source_changed, source_gone };

/// Such as "its model has changed".
std::string_view describe(State state);

struct Entry {
  std::string path;
  int64_t bytes = 0;
  std::time_t modified = 0;
  State state = State::damaged;
  /// Empty if it cannot be read.
  Header header;
};

/// Empty if the environment names none.
std::string folder();

/// Where the weights belong. It stays the same when the model changes, so that a new file takes
/// the place of an old one.
std::string path_for(const Header& header);

/// Reads the header alone, and looks at the sources that it names.
Entry examine(const MappedFile& file);

/// Every file in the folder, unfinished ones too.
std::vector<Entry> entries();

}  // namespace sprat::weight_cache
