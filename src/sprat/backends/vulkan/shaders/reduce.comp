// One stage of a reduction. A team of neighbouring threads takes a part.
#version 460
#include "prelude.glsl"

// As gpu::Reduction.
const int sum_of_squares = 1, largest = 2;

layout(binding = 0) uniform Arguments {
  Floats x;
  Ints places;
  Floats result;
  Ints result_places;
  int reduction;
  int results;
  int count;
  int inner;
  int team;
  int part_size;
  int parts;
};

struct Partial {
  float value;
  int place;
};

shared Partial of_threads[most_threads];

// A NaN is the largest, and of equals the first is.
Partial combined(Partial a, Partial b) {
  if (reduction != largest) return Partial(a.value + b.value, 0);
  const Partial early = a.place < b.place ? a : b;
  const Partial late = a.place < b.place ? b : a;
  return isnan(early.value) || late.value <= early.value ? early : late;
}

void main() {
  const int at = item_index() / team;
  const int member = thread_index() % team;
  const int first = at / inner % parts * part_size;
  const int end = at < results ? min(first + part_size, count) : 0;
  const int line = at / inner / parts * count * inner + at % inner;
  Partial own = Partial(reduction == largest ? -infinity : 0, largest_int);
  for (int i = first + member; i < end; i += team) {
    const int from = line + i * inner;
    const float value = x.at[from];
    own = combined(own, Partial(reduction == sum_of_squares ? value * value : value,
                                present(places) ? places.at[from] : i));
  }
  of_threads[thread_index()] = own;
  barrier();
  if (member != 0 || at >= results) return;
  for (int i = 1; i < team; ++i) own = combined(own, of_threads[thread_index() + i]);
  if (present(result)) result.at[at] = own.value;
  if (present(result_places)) result_places.at[at] = own.place;
}
