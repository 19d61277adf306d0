// One workgroup replaces each tally by the sum of those before it.
#version 460
#include "prelude.glsl"

#include "permute.glsl"

shared int of_threads[most_threads];

void main() {
  const int share = ceil_div(expert_count * parts, thread_count());
  const int first = thread_index() * share;
  const int end = min(first + share, expert_count * parts);
  int sum = 0;
  for (int i = first; i < end; ++i) sum += tallies.at[i];
  of_threads[thread_index()] = sum;
  barrier();
  sum = 0;
  for (int i = 0; i < thread_index(); ++i) sum += of_threads[i];
  for (int i = first; i < end; ++i) {
    const int tally = tallies.at[i];
    tallies.at[i] = sum;
    sum += tally;
  }
}
