// A workgroup moves the row of one choice. Each further one finds a start.
#version 460
#include "prelude.glsl"

#include "elements.glsl"
#include "permute.glsl"
#include "workgroup.glsl"

// How many choices come before one of this expert and number.
int count_ahead(int expert, int choice) {
  if (expert == expert_count) return choices;
  const bool is_tallied = present(tallies);
  const int first = is_tallied ? choice - choice % part_size : 0;
  int ahead = 0;
  for (int i = first + thread_index(); i < (is_tallied ? choice : choices); i += thread_count()) {
    const int other = expert_of(i);
    ahead += int(other == expert ? i < choice : other < expert && !is_tallied);
  }
  return int(group_sum(ahead)) + (is_tallied ? tallies.at[expert * parts + choice / part_size] : 0);
}

void main() {
  const bool is_start = group_index() >= choices;
  const int choice = is_start ? 0 : group_index();
  const int expert = is_start ? group_index() - choices : expert_of(choice);
  const int place = count_ahead(expert, choice);
  if (is_start) {
    if (thread_index() == 0) starts.at[expert] = place;
    return;
  }
  if (thread_index() == 0) places.at[choice] = place;
  for (int i = thread_index(); i < width; i += thread_count()) {
    store_element(rows, type, place * width + i, load_element(x, type, choice / each * width + i));
  }
}
