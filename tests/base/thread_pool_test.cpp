#include "sprat/base/thread_pool.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "sprat/base/borrowed_threads.h"
#include "support/errors.h"

namespace sprat {
namespace {

bool runs_each_once(int64_t count) {
  std::vector<int> runs(count);
  parallel_for(count, [&](int64_t i) { ++runs[i]; });
  return runs == std::vector<int>(count, 1);
}

// Returns only if two tasks really run at the same time.
void meet() {
  std::atomic<int> arrived = 0;
  parallel_for(2, [&](int64_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEveryTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    set_thread_count(threads);
    for (int round = 0; round < 2000; ++round) ASSERT_TRUE(runs_each_once(round % 37));
  }
}

TEST(ThreadPool, SleepingWorkersWakeUp) {
  set_thread_count(2);
  meet();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  meet();
  EXPECT_TRUE(runs_each_once(10));
}

TEST(ThreadPool, NestedAndContendingCallsFinish) {
  set_thread_count(3);
  std::atomic<int> good = 0;
  const auto work = [&] { parallel_for(200, [&](int64_t) { good += runs_each_once(9); }); };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(good, 400);
}

TEST(ThreadPool, RethrowsAndStaysUsable) {
  set_thread_count(3);
  const auto task = [](int64_t i) {
    if (i == 77) throw std::out_of_range("77");
  };
  EXPECT_THROW(parallel_for(100, task), std::out_of_range);
  EXPECT_TRUE(runs_each_once(100));
  EXPECT_THAT(error_of([] { set_thread_count(0); }), testing::HasSubstr("from 1 to"));
}

thread_local int team_member = 0;
std::atomic<int> teams_started = 0;

// Like a real one, it may give fewer threads than were asked for.
constexpr OpenMp small_team = {[](void (*body)(void*), void* data, unsigned threads, unsigned) {
                                 ++teams_started;
                                 std::vector<std::jthread> team;
                                 for (unsigned i = 1; i + 1 < threads; ++i) {
                                   team.emplace_back([=] {
                                     team_member = static_cast<int>(i);
                                     body(data);
                                   });
                                 }
                                 body(data);
                               },
                               [] { return team_member; }};

TEST(ThreadPool, BorrowedThreadsTakeItsPlaceForAWhile) {
  set_thread_count(2);
  {
    const BorrowedThreads loan(small_team, 4);
    meet();
    std::atomic<int> good = 0;
    parallel_for(50, [&](int64_t) { good += thread_count() == 4 && runs_each_once(9); });
    EXPECT_EQ(good, 50);
    EXPECT_THROW(parallel_for(9, [](int64_t) { throw std::out_of_range(""); }), std::out_of_range);
  }
  meet();
  EXPECT_EQ(thread_count(), 2);
  EXPECT_EQ(teams_started, 3);
}

#ifndef __SANITIZE_THREAD__  // which does not support threads after a fork
TEST(ThreadPool, RestartsAfterFork) {
  set_thread_count(2);
  meet();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace sprat
