// A team owns one group's part of a line of the result, and searches the indices for its sources.
// That keeps their order, and needs no atomics.
#version 460
#include "prelude.glsl"

layout(binding = 0) uniform Arguments {
  Floats x;
  Ints indices;
  Ints starts;
  Floats result;
  int sources;
  int targets;
  int line_length;
  int line_stride;
  int element_stride;
  int groups;
  bool by_rows;
  int team;
};

int start_of(int group) {
  if (group == 0 || group == groups) return group == 0 ? 0 : line_length;
  return clamp(starts.at[group], 0, line_length);
}

void main() {
  const int group = item_index() / team / targets;
  const int target = item_index() / team % targets;
  if (group >= groups) return;
  const int first = start_of(group) + item_index() % team;
  const int end = start_of(group + 1);
  if (first >= end) return;

  const int sums = target * line_stride;
  for (int i = first; i < end; i += team) result.at[sums + i * element_stride] = 0;
  for (int source = 0; source < sources; ++source) {
    if (indices.at[group * sources + source] != target) continue;
    for (int i = first; i < end; i += team) {
      result.at[sums + i * element_stride] += x.at[source * line_stride + i * element_stride];
    }
  }
  for (int source = target; source < sources; source += targets) {
    const int index = indices.at[group * sources + source];
    if (index >= targets || (index < 0 && !by_rows)) report(by_rows ? bad_row : bad_column);
  }
}
