// Two strided arrays of one shape.

const int rank = 5;

struct Axis {
  int size;
  int first_stride;
  int second_stride;
};

// Where an element lies in each. `position` counts along the first axis quickest.
ivec2 offsets_at(Axis axes[rank], int position) {
  ivec2 offsets = ivec2(0);
  [[unroll]] for (int i = 0; i < rank; ++i) {
    if (position == 0) break;
    offsets += position % axes[i].size * ivec2(axes[i].first_stride, axes[i].second_stride);
    position /= axes[i].size;
  }
  return offsets;
}
