// Inside a program that has OpenMP, two pools that spin would fight for the cores.
#pragma once

namespace sprat {

/// The entry points of an OpenMP runtime that is already loaded. GCC's, LLVM's and Intel's all have
/// them, as GOMP_parallel and omp_get_thread_num.
struct OpenMp {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  int (*thread_number)();
};

/// While one lives, the parallel_for and thread_count() of the thread that made it are those of
/// that runtime's threads, and sprat's own pool rests.
class BorrowedThreads {
 public:
  struct Loan {
    OpenMp runtime;
    int threads;
    bool is_busy = false;
  };

  BorrowedThreads(const OpenMp& runtime, int threads);
  BorrowedThreads(const BorrowedThreads&) = delete;
  BorrowedThreads& operator=(const BorrowedThreads&) = delete;
  ~BorrowedThreads();

 private:
  Loan loan_;
  const Loan* before_;
};

}  // namespace sprat
