// Usage: failures allocation|write STRIDE JOB MODEL FOLDER. Does a job again and again, each time
// in a new process and with a later allocation or write failing. Prints what went wrong, and then
// how many failures were tried. A job is load, map, quantise or save, and writes only in FOLDER.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/mapped_file.h"
#include "sprat/base/thread_pool.h"
#include "sprat/models/gguf_export.h"
#include "sprat/runtime/model.h"
#include "sprat/train/checkpoint_file.h"

namespace {

namespace fs = std::filesystem;

std::atomic<int64_t> live_blocks = 0;
// How many more of each succeed on this thread before one fails. If negative, all do.
thread_local int64_t allocations_left = -1;
thread_local int64_t writes_left = -1;

void* allocate(size_t bytes, size_t alignment) {
  void* block = nullptr;
  if (allocations_left-- == 0 || posix_memalign(&block, alignment, bytes) != 0) {
    throw std::bad_alloc();
  }
  ++live_blocks;
  return block;
}

void release(void* block) {
  if (block != nullptr) --live_blocks;
  std::free(block);
}

template <class Result, class... Arguments>
Result unless_disk_is_full(const char* name, Arguments... arguments) {
  if (writes_left-- != 0) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  }
  errno = ENOSPC;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t to) { return allocate(bytes, size_t(to)); }
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }

ssize_t pwrite(int file, const void* data, size_t bytes, off_t at) {
  return unless_disk_is_full<ssize_t>(__func__, file, data, bytes, at);
}
int fsync(int file) { return unless_disk_is_full<int>(__func__, file); }
int rename(const char* from, const char* to) noexcept {
  return unless_disk_is_full<int>(__func__, from, to);
}
// A file of mapped weights holds the time, and its bytes are compared.
time_t time(time_t*) noexcept { return 1'000'000'000; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace sprat {
namespace {

using Files = std::map<std::string, std::string>;

struct Job {
  std::string name;
  std::string model;
  std::string folder;

  void run() const {
    const std::string out = folder + "/out";
    if (name == "save") {
      const Tensor values = Tensor::of(std::vector<float>(100, 1));
      return train::write_checkpoint(out, {{"a", values}, {"b", values}}, {}, {});
    }
    const Checkpoint checkpoint = open_any_model(model, {});
    if (name == "quantise") {
      export_gguf(checkpoint, *find_mix("q4_0"), out, {}, [](uint64_t, uint64_t) {});
    } else {
      load_model(checkpoint, {.device = {.name = "cpu"}, .weights = {.mapped = name == "map"}});
    }
  }

  Files files() const {
    Files all;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) all[entry.path()] = read_file(entry.path());
    }
    std::erase_if(all, [](const auto& file) { return file.first.ends_with(".lock"); });
    return all;
  }
};

ptrdiff_t open_files() { return std::distance(fs::directory_iterator("/dev/fd"), {}); }

enum Outcome { held, finished, leaked, left_open, spoilt, lasting };

// A failure may be harmless, as when a sort finds no room to spare. The result must then be whole.
Outcome try_once(const Job& job, int64_t& left, int64_t successes, const Files& results) {
  for (const auto& [path, bytes] : results) {
    write_atomically(path, "old");
    if (job.name == "map") fs::remove(path);  // a cache would rightly drop such a file
  }
  const Files before = job.files();
  const ptrdiff_t files = open_files();
  const int64_t blocks = live_blocks;
  bool threw = false;
  left = successes;
  try {
    job.run();
  } catch (const Error&) {
    threw = true;
  } catch (const std::bad_alloc&) {
    threw = true;
  }
  if (std::exchange(left, -1) >= 0) return finished;
  if (live_blocks > blocks) return leaked;
  if (open_files() != files) return left_open;
  if (const Files after = job.files(); after != results && !(threw && after == before))
    return spoilt;
  job.run();
  return job.files() == results ? held : lasting;
}

int try_all(const Job& job, int64_t& left, int64_t stride) {
  constexpr const char* faults[] = {"",
                                    "",
                                    "memory leaks",
                                    "a file stays open",
                                    "the files are neither old nor new",
                                    "the next try is wrong"};
  set_thread_count(1);
  job.run();  // twice, so that every cache has all that it will keep
  job.run();
  const Files results = job.files();
  for (int64_t successes = 0;; successes += stride) {
    std::fflush(stdout);
    if (fork() == 0) _exit(try_once(job, left, successes, results));
    int status = 0;
    wait(&status);
    if (WIFSIGNALED(status)) {
      std::printf("after %jd: signal %d\n", intmax_t{successes}, WTERMSIG(status));
    } else if (WEXITSTATUS(status) == finished) {
      return std::printf("%jd\n", intmax_t{successes / stride}) < 0 ? 1 : 0;
    } else if (WEXITSTATUS(status) != held) {
      std::printf("after %jd: %s\n", intmax_t{successes}, faults[WEXITSTATUS(status)]);
    }
  }
}

}  // namespace
}  // namespace sprat

int main(int count, char** arguments) {
  if (count != 6) return 2;
  setenv("SPRAT_CACHE", arguments[5], 1);
  return sprat::try_all({arguments[3], arguments[4], arguments[5]},
                        std::string_view(arguments[1]) == "write" ? writes_left : allocations_left,
                        std::atoll(arguments[2]));
}
