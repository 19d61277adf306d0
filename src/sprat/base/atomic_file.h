#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace sprat {

/// A file that appears at its path whole or not at all: it is written under another name, flushed
/// and renamed. A link at the path is replaced, never written through.
class AtomicFile {
 public:
  /// Starts an empty draft, which is deleted unless it is committed.
  explicit AtomicFile(std::string path);
  /// Continues the draft at `draft_path`, which stays there until it is committed. The caller
  /// sees to it that no other process has it open.
  AtomicFile(std::string path, std::string draft_path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const std::string& draft_path() const { return draft_path_; }
  uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  /// Empties the draft.
  void clear();
  /// Sets the time of the last change, on the file systems that can. Appending sets it again.
  void set_modified(std::time_t time) const;
  void commit();

 private:
  std::string path_;
  std::string draft_path_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
  bool resumable_ = false;
};

/// Whether a file's name is that of a draft which was started empty, and which a kill left behind.
bool is_draft_name(std::string_view name);

void write_atomically(const std::string& path, std::string_view bytes);

/// Makes `path` a symbolic link to `target`, replacing what was there. Returns false if the file
/// system has no such links.
bool link_atomically(const std::string& path, const std::string& target);

}  // namespace sprat
