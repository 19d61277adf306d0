#include "sprat/backends/gpu/drivers/emulator.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "sprat/base/error.h"

namespace sprat::gpu::emulator {
namespace {

using boost::context::fiber;
using Combine = void (*)(void* const*);

constexpr size_t stack_bytes = (64 << 10) + 192;  // not a power of two, for the sake of the cache
constexpr uint8_t poison = 0xFF;

struct PendingCopy {
  Chunk value;
  Chunk* target;
  int commit;
};

struct Thread {
  enum class State { ready, meeting, at_barrier, done };

  fiber own;
  fiber scheduler;
  State state = State::ready;
  void* mine = nullptr;
  Combine combine = nullptr;
  std::deque<PendingCopy> copies;
  int commits = 0;
  bool has_awaited = false;
  std::vector<char> stack = std::vector<char>(stack_bytes);
};
using State = Thread::State;

// Lends a thread's stack to its fibre.
struct BorrowedStack {
  std::span<char> memory;

  boost::context::stack_context allocate() const {
    boost::context::stack_context context;
    context.size = memory.size();
    context.sp = memory.data() + memory.size();
    return context;
  }
  void deallocate(boost::context::stack_context&) const {}
};

std::vector<Thread>& threads() {
  static auto* all = new std::vector<Thread>;
  return *all;
}

Thread* running = nullptr;

void yield(State state) {
  Thread& thread = *running;
  thread.state = state;
  thread.scheduler = std::move(thread.scheduler).resume();
}

void resume(Thread& thread) {
  running = &thread;
  place.thread = static_cast<int>(&thread - threads().data());
  thread.own = std::move(thread.own).resume();
}

struct Shuffle {
  uint32_t bits;
  int source;
  uint32_t result;
};

void shuffle_warp(void* const* lanes) {
  const auto of = [&](int lane) -> Shuffle& { return *static_cast<Shuffle*>(lanes[lane]); };
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const int source = of(lane).source - place.thread % wave_lanes;
    if (source < 0 || source >= warp_lanes) fail_launch("a shuffle reads from outside its warp");
    of(lane).result = of(source).bits;
  }
}

// Returns whether the warp can go on.
bool hold_meeting(std::span<Thread> warp) {
  const auto is_meeting = [](const Thread& thread) { return thread.state == State::meeting; };
  if (std::ranges::none_of(warp, is_meeting)) return false;
  void* lanes[warp_lanes];
  for (int lane = 0; Thread & thread : warp) {
    if (!is_meeting(thread) || thread.combine != warp[0].combine) {
      fail_launch("only some lanes of a warp reach a shuffle or a tile product");
    }
    lanes[lane++] = thread.mine;
    thread.state = State::ready;
  }
  place.thread = static_cast<int>(warp.data() - threads().data());
  warp[0].combine(lanes);
  return true;
}

void run_wave(std::span<Thread> wave) {
  for (bool goes_on = true; goes_on;) {
    for (Thread& thread : wave) {
      if (thread.state == State::ready) resume(thread);
    }
    goes_on = false;
    for (size_t first = 0; first < wave.size(); first += warp_lanes) {
      goes_on |= hold_meeting(wave.subspan(first, warp_lanes));
    }
  }
}

void run_block(std::span<Thread> block) {
  const auto is_done = [](const Thread& thread) { return thread.state == State::done; };
  const size_t waves = (block.size() + wave_lanes - 1) / wave_lanes;
  // The order of the waves alternates, so that a race is lost whichever way it goes.
  for (int turn = place.block; std::ranges::none_of(block, is_done); ++turn) {
    for (Thread& thread : block) thread.state = State::ready;
    for (size_t i = 0; i < waves; ++i) {
      const auto rest = block.subspan((turn % 2 == 0 ? i : waves - 1 - i) * wave_lanes);
      run_wave(rest.first(std::min<size_t>(wave_lanes, rest.size())));
    }
  }
  if (!std::ranges::all_of(block, is_done)) fail_launch("only some threads reach a barrier");
}

}  // namespace

Place place;

void run(const Launch& launch) {
  if (std::ssize(threads()) < launch.threads) threads().resize(launch.threads);
  const std::span block(threads().data(), launch.threads);
  constexpr std::align_val_t alignment{1024};
  const std::shared_ptr<void> shared(operator new(launch.shared_bytes, alignment),
                                     [](void* memory) { operator delete(memory, alignment); });
  const auto run_thread = [&](fiber&& scheduler) {
    running->scheduler = std::move(scheduler);
    while (place.block < launch.blocks) {
      launch.run(launch.call, shared.get());
      yield(State::done);
    }
    return std::move(running->scheduler);
  };
  for (Thread& thread : block) {
    thread.own = {};  // one that a failed launch left is unwound before its stack is used again
    thread.own = fiber(std::allocator_arg, BorrowedStack{thread.stack}, run_thread);
  }

  for (place = {.blocks = launch.blocks}; place.block < launch.blocks; ++place.block) {
    std::memset(shared.get(), poison, launch.shared_bytes);
    for (Thread& thread : block) {
      thread.state = State::ready;
      thread.copies.clear();
      thread.has_awaited = !launch.starts_early;
    }
    run_block(block);
    if (!std::ranges::all_of(block, &Thread::has_awaited)) {
      fail_launch("a kernel that starts early ends without await_inputs()");
    }
  }
  for (Thread& thread : block) resume(thread);
}

void barrier() { yield(State::at_barrier); }

void meet(void* mine, Combine combine) {
  running->mine = mine;
  running->combine = combine;
  yield(State::meeting);
}

uint32_t wave_shuffle(uint32_t bits, int lane) {
  Shuffle mine = {bits, lane};
  meet(&mine, shuffle_warp);
  return mine.result;
}

void start_copy(Chunk& target, const Chunk& value) {
  std::memset(&target, poison, sizeof target);
  running->copies.push_back({value, &target, running->commits});
}

void commit_copies() { ++running->commits; }

void await_copies(int pending) {
  auto& copies = running->copies;
  for (; !copies.empty() && copies.front().commit < running->commits - pending;
       copies.pop_front()) {
    *copies.front().target = copies.front().value;
  }
}

void await_inputs() { running->has_awaited = true; }

}  // namespace sprat::gpu::emulator
