// Products of 64 by 64 in f32, for a workgroup of 256. A thread has a patch of 4 by 4 of them, as a
// mat4 whose first index is the row.
#include "elements.glsl"

const int square_side = 64;
const int slab_depth = 16;

// A matrix [lines, depth]. Its first 64 lines are used, and what lies beyond an edge counts as 0.
struct Factor {
  Address data;
  int type;
  int offset;
  int line_stride;
  int depth_stride;
  int lines;
  int depth;
};

Factor transposed(Factor of) {
  return Factor(of.data, of.type, of.offset, of.depth_stride, of.line_stride, of.depth, of.lines);
}

Factor from_line(Factor of, int line) {
  of.offset += line * of.line_stride;
  of.lines -= line;
  return of;
}

int patch_row() { return thread_index() / 16 * 4; }
int patch_column() { return thread_index() % 16 * 4; }

shared float slabs[2][slab_depth][square_side + 4];

// Neighbouring threads read neighbouring elements, whichever way those run.
void fetch_slab(int slab, Factor of, int first) {
  for (int i = thread_index(); i < square_side * slab_depth; i += most_threads) {
    const int line = of.depth_stride == 1 ? i / slab_depth : i % square_side;
    const int deep = of.depth_stride == 1 ? i % slab_depth : i / square_side;
    const int at = of.offset + line * of.line_stride + (first + deep) * of.depth_stride;
    const bool exists = line < of.lines && first + deep < of.depth;
    slabs[slab][deep][line] = exists ? load_element(of.data, of.type, at) : 0;
  }
}

vec4 four_of_slab(int slab, int deep, int line) {
  return vec4(slabs[slab][deep][line], slabs[slab][deep][line + 1], slabs[slab][deep][line + 2],
              slabs[slab][deep][line + 3]);
}

// a times b transposed. Every thread must call this.
mat4 product_of(Factor a, Factor b) {
  const bool is_needed = patch_row() < a.lines;
  mat4 sums = mat4(0);
  for (int first = 0; first < a.depth; first += slab_depth) {
    barrier();
    fetch_slab(0, a, first);
    fetch_slab(1, b, first);
    barrier();
    mat4 of_slab = mat4(0);  // apart, so that a long sum loses few bits
    for (int deep = 0; is_needed && deep < slab_depth; ++deep) {
      of_slab +=
          outerProduct(four_of_slab(1, deep, patch_column()), four_of_slab(0, deep, patch_row()));
    }
    sums += of_slab;
  }
  return sums;
}
