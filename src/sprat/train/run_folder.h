#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "sprat/base/file_lock.h"

namespace sprat::train {

/// What to do about a folder that holds something already.
enum class Start {
  fresh,      ///< refuse it
  resume,     ///< continue from its checkpoint, or start afresh if it has nothing
  overwrite,  ///< start afresh, and replace files as they are written
};

/// The folder of a run, which no other run can have while this lives.
class RunFolder {
 public:
  /// Creates the folder, and deletes the drafts that a kill left there. Throws as check() does.
  RunFolder(const std::filesystem::path& path, Start start);

  /// Throws if another run is using the folder, or it holds a run or a model that `start` does not
  /// allow for. Changes nothing.
  static void check(const std::filesystem::path& path, Start start);

  /// Throws if the folder holds a file of a model or an adapter that is not among `results`. It
  /// would outlast a run that writes those, and be loaded with them. Changes nothing.
  static void expect_no_leftovers(const std::filesystem::path& path,
                                  std::span<const std::string_view> results);

  static std::string checkpoint_in(const std::filesystem::path& path);
  std::string checkpoint() const { return checkpoint_in(path_); }
  std::string curve() const;
  std::string summary() const;

 private:
  std::filesystem::path path_;
  FileLock lock_;
};

}  // namespace sprat::train
