#include "sprat/base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "sprat/base/borrowed_threads.h"
#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/sizes.h"

namespace sprat {
namespace {

using Task = FunctionRef<void(int64_t)>;

constexpr size_t cache_line = 64;
// Longer than the gap between two tokens, so that workers never sleep during an answer.
constexpr auto time_before_sleep = std::chrono::milliseconds(2);

// Spins for some microseconds, and says whether `ready` came true.
template <class Condition>
bool spin_until(const Condition& ready) {
  for (int i = 0; i < 1000; ++i) {
    if (ready()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

// The unclaimed tasks of one thread, as one word so that both ends can be claimed atomically.
class alignas(cache_line) Share {
 public:
  void assign(uint64_t first, uint64_t end) {
    bounds_.store(end << 32 | first, std::memory_order_release);
  }

  std::optional<int64_t> claim(bool from_front) {
    uint64_t bounds = bounds_.load(std::memory_order_relaxed);
    while (true) {
      const uint64_t first = bounds & UINT32_MAX;
      const uint64_t end = bounds >> 32;
      if (first == end) return std::nullopt;
      const uint64_t rest = from_front ? bounds + 1 : (end - 1) << 32 | first;
      if (bounds_.compare_exchange_weak(bounds, rest, std::memory_order_acquire)) {
        return from_front ? first : end - 1;
      }
    }
  }

 private:
  std::atomic<uint64_t> bounds_ = 0;
};

// The tasks of one parallel_for at a time, dealt out to some threads.
class SharedTasks {
 public:
  explicit SharedTasks(int threads) : shares_(threads) {}

  void deal(int64_t count, const Task& task) {
    task_ = &task;
    unfinished_.store(count, std::memory_order_relaxed);
    const int64_t threads = std::ssize(shares_);
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].assign(ceil_div(count * i, threads), ceil_div(count * (i + 1), threads));
    }
  }

  void work(size_t self) {
    int64_t finished = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(self + i) % shares_.size()];
      // A claim keeps its round unfinished, which is what makes `task_` safe to read.
      for (; const auto index = share.claim(i == 0); ++finished) {
        try {
          (*task_)(*index);
        } catch (...) {
          const std::lock_guard lock(mutex_);
          if (!failure_) failure_ = std::current_exception();
        }
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  // Completion counts tasks, not threads, so a worker that is slow to wake delays nobody.
  void finish() {
    const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
    while (!spin_until(finished)) std::this_thread::yield();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  std::vector<Share> shares_;
  alignas(cache_line) const Task* task_ = nullptr;
  alignas(cache_line) std::atomic<int64_t> unfinished_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
};

class Pool {
 public:
  explicit Pool(int threads) : tasks_(threads) {
    // Workers inherit this mask, which leaves signals to the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (int i = 1; i < threads; ++i) workers_.emplace_back([this, i] { serve(i); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The shares of workers that could not start are stolen by the rest.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  ~Pool() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  void run(int64_t count, const Task& task) {
    tasks_.deal(count, task);
    announce();
    tasks_.work(0);
    tasks_.finish();
  }

 private:
  void announce() {
    ++round_;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void serve(size_t self) {
    for (uint64_t seen = 0; !stopping_; tasks_.work(self)) {
      await_round_after(seen);
      seen = round_;
    }
  }

  void await_round_after(uint64_t seen) {
    const auto announced = [&] { return round_ != seen; };
    if (spin_until(announced)) return;
    const auto deadline = std::chrono::steady_clock::now() + time_before_sleep;
    while (std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
      if (spin_until(announced)) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, announced);
    --sleepers_;
  }

  SharedTasks tasks_;
  std::vector<std::thread> workers_;

  alignas(cache_line) std::atomic<uint64_t> round_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
};

std::atomic<int> chosen_threads = 0;
std::atomic_flag pool_busy;
// Guarded by `pool_busy`. Never destroyed at exit, when another thread may still be using it.
Pool* pool = nullptr;

struct PoolRelease {
  ~PoolRelease() { pool_busy.clear(std::memory_order_release); }
};

// A child of fork has none of the workers, so it abandons the pool and starts its own.
void forget_pool() {
  pool = nullptr;
  pool_busy.clear();
}

thread_local const BorrowedThreads::Loan* current_loan = nullptr;

void run_on_borrowed_threads(const BorrowedThreads::Loan& loan, int64_t count, const Task& task) {
  SharedTasks tasks(loan.threads);
  tasks.deal(count, task);
  const BorrowedThreads::Loan busy = {loan.runtime, loan.threads, true};
  auto work = [&] {
    const auto* before = std::exchange(current_loan, &busy);
    tasks.work(loan.runtime.thread_number());
    current_loan = before;
  };
  const auto body = [](void* data) { (*static_cast<decltype(work)*>(data))(); };
  loan.runtime.parallel(body, &work, loan.threads, 0);
  tasks.finish();
}

}  // namespace

BorrowedThreads::BorrowedThreads(const OpenMp& runtime, int threads)
    : loan_{runtime, std::clamp(threads, 1, max_threads)},
      before_(std::exchange(current_loan, &loan_)) {}

BorrowedThreads::~BorrowedThreads() { current_loan = before_; }

int thread_count() {
  if (current_loan != nullptr) return current_loan->threads;
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed)) return chosen;
  static const int cores = std::min(usable_cores(), max_threads);
  return cores;
}

void set_thread_count(int count) {
  if (count < 1 || count > max_threads) {
    fail(Fault::argument, "the number of threads must be from 1 to {}, not {}", max_threads, count);
  }
  while (pool_busy.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  const PoolRelease release;
  if (count != thread_count()) delete std::exchange(pool, nullptr);
  chosen_threads = count;
}

void parallel_for(int64_t count, Task task) {
  const BorrowedThreads::Loan* loan = current_loan;
  if (count <= 1 || count > INT32_MAX || thread_count() == 1 ||
      (loan != nullptr ? loan->is_busy : pool_busy.test_and_set(std::memory_order_acquire))) {
    for (int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  if (loan != nullptr) return run_on_borrowed_threads(*loan, count, task);
  const PoolRelease release;
  if (pool == nullptr) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_pool);
    pool = new Pool(thread_count());
  }
  pool->run(count, task);
}

void parallel_ranges(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> task) {
  parallel_for(ceil_div(count, grain),
               [&](int64_t i) { task(i * grain, std::min(count, (i + 1) * grain)); });
}

}  // namespace sprat
