// Runs kernels on the CPU, with a fibre for each thread of a block.
//
// It is built to expose mistakes. A wave runs as far as it can before the next begins, so a missing
// barrier gives a wrong result. Shared memory starts as NaN, and a copy to it arrives only when it
// is awaited. Threads that disagree about a barrier or a shuffle are an error. It does not model
// the ordering of global memory, or time.
#pragma once

#include "sprat/backends/gpu/prelude/basics.h"

namespace sprat::gpu::emulator {

inline constexpr int wave_lanes = SPRAT_EMULATED_LANES;

struct Launch {
  int blocks;
  int threads;
  int shared_bytes;
  bool starts_early;
  const void* call;
  int call_bytes;
  void (*run)(const void* call, void* shared);
};

/// Runs a launch, or keeps a copy if the stream is recording. The driver defines this.
void submit(void* stream, const Launch& launch);
/// Runs every block. Only one thread may do so at a time.
void run(const Launch& launch);

/// Of the fibre that is running.
struct Place {
  int thread;
  int block;
  int blocks;
};
extern Place place;

void barrier();
uint32_t wave_shuffle(uint32_t bits, int lane);
/// Waits for the rest of the warp. Then `combine` is called once, with each lane's `mine`.
void meet(void* mine, void (*combine)(void* const* lanes));

void start_copy(Chunk& target, const Chunk& value);
void commit_copies();
void await_copies(int pending);
void await_inputs();

}  // namespace sprat::gpu::emulator
