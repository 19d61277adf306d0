// The calls that Linux and macOS spell differently. Each has a source file of its own.
#pragma once

#include <spawn.h>
#include <sys/stat.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sprat {

/// Asks that whole huge pages of anonymous memory be mapped as such, where the system has them.
void prefer_huge_pages(std::span<std::byte> pages);

/// Gives whole pages of anonymous memory back. They stay mapped, with undefined contents.
void discard_pages(std::span<std::byte> pages);

/// Keeps pages in memory until they are unmapped. Sets errno if it fails.
bool lock_pages(std::span<const std::byte> pages);

/// Returns once a file or folder would outlast a power cut. Sets errno if it fails.
bool flush_to_disk(int descriptor);

timespec time_modified(const struct stat& status);

/// Opens a pipe whose ends never wait, and close at an exec. Sets errno if it fails.
bool open_nonblocking_pipe(std::span<int, 2> ends);

/// Starts a program with this one's environment, but with no descriptor beyond the three standard
/// ones, which `actions` must set. Adds to both settings, and returns an error number.
int spawn_with_standard_streams(pid_t& id, char* const* arguments,
                                posix_spawn_file_actions_t& actions, posix_spawnattr_t& attributes);

/// What to give dlopen, in turn, to find an installed library by its file's name.
std::vector<std::string> places_of_library(const std::string& name);

enum class LibraryFile { whole, cut_short, foreign };

/// Whether these are the bytes of a shared library in this system's format.
LibraryFile examine_library(std::string_view bytes);

}  // namespace sprat
