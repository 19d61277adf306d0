// Matrix products in f32 arithmetic, for any float types and strides. A block has squares of 64 by
// 64 sums, and each of its threads a patch of every square. Each sum is made in order of depth.
#pragma once

#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {

inline constexpr int square_size = 64;
inline constexpr int patch_size = 4;
/// So many neighbouring lanes have the patches of one row.
inline constexpr int patches_across = square_size / patch_size;
inline constexpr int square_threads = patches_across * patches_across;
inline constexpr int slab_depth = 16;

struct alignas(Chunk) Quad {
  float values[patch_size];
};

struct Patch {
  float values[patch_size][patch_size];
};

SPRAT_DEVICE int patch_row() { return thread_index() / patches_across * patch_size; }
SPRAT_DEVICE int patch_column() { return thread_index() % patches_across * patch_size; }

/// Some depth of a square's rows or columns, in shared memory. The padding spreads the banks.
struct Slab {
  Quad quads[slab_depth][patches_across + 1];
};

/// The rows of a product's first factor, or the columns of its second. Zeros lie beyond them.
struct Factor {
  const void* data;
  Element type;
  int64_t offset;
  int64_t line_stride;
  int64_t depth_stride;
  int lines;
  int depth;

  SPRAT_DEVICE Factor from_line(int line) const {
    return {data,         type, offset + line * line_stride, line_stride, depth_stride,
            lines - line, depth};
  }

  SPRAT_DEVICE Factor transposed() const {
    return {data, type, offset, depth_stride, line_stride, depth, lines};
  }

  /// This thread's part of a slab: four elements that lie close together.
  SPRAT_DEVICE Quad fetch(int first_depth) const {
    const int k = first_depth + own_depth();
    const int64_t at = offset + own_line() * line_stride + k * depth_stride;
    if (own_line() >= lines || k >= depth) return {};
    const int count = runs_deep() ? depth - k : lines - own_line();
    const int64_t stride = lesser(line_stride, depth_stride);
    if (type == Element::f32 && stride == 1 && count >= patch_size) {
      const float* first = static_cast<const float*>(data) + at;
      if (is_aligned(first)) return *reinterpret_cast<const Quad*>(first);
    }
    Quad quad;
    SPRAT_UNROLL
    for (int i = 0; i < patch_size; ++i) {
      quad.values[i] = i < count ? load_element(data, type, at + i * stride) : 0;
    }
    return quad;
  }

  SPRAT_DEVICE void put(const Quad& quad, Slab& slab) const {
    const int line = own_line();
    if (!runs_deep()) {
      slab.quads[own_depth()][line / patch_size] = quad;
      return;
    }
    SPRAT_UNROLL
    for (int i = 0; i < patch_size; ++i) {
      slab.quads[own_depth() + i][line / patch_size].values[line % patch_size] = quad.values[i];
    }
  }

  SPRAT_DEVICE bool runs_deep() const { return depth_stride <= line_stride; }
  SPRAT_DEVICE int own_line() const {
    return runs_deep() ? thread_index() / (slab_depth / patch_size) : patch_column();
  }
  SPRAT_DEVICE int own_depth() const {
    return runs_deep() ? thread_index() * patch_size % slab_depth : thread_index() / patches_across;
  }
};

/// `sums` are the patches of `Side` by `Side` squares, row by row.
template <int Side>
SPRAT_DEVICE void multiply_slabs(Patch* sums, const Slab* a, const Slab* b) {
  SPRAT_UNROLL
  for (int k = 0; k < slab_depth; ++k) {
    Quad rows[Side];
    Quad columns[Side];
    SPRAT_UNROLL
    for (int i = 0; i < Side; ++i) {
      rows[i] = a[i].quads[k][patch_row() / patch_size];
      columns[i] = b[i].quads[k][patch_column() / patch_size];
    }
    SPRAT_UNROLL
    for (int square = 0; square < Side * Side; ++square) {
      SPRAT_UNROLL
      for (int i = 0; i < patch_size * patch_size; ++i) {
        sums[square].values[i / patch_size][i % patch_size] +=
            rows[square / Side].values[i / patch_size] *
            columns[square % Side].values[i % patch_size];
      }
    }
  }
}

/// Adds a · b to the patches of `Side` by `Side` squares, through 2 * `Side` slabs.
template <int Side>
SPRAT_DEVICE void add_product(Patch* sums, const Factor& a, const Factor& b, Slab* slabs) {
  Quad fetched[2 * Side];
  // Each slab is fetched while the one before it is multiplied.
  SPRAT_KEEP_LOOP
  for (int next = 0; next < a.depth + slab_depth; next += slab_depth) {
    SPRAT_UNROLL
    for (int i = 0; i < Side; ++i) {
      fetched[i] = a.from_line(i * square_size).fetch(next);
      fetched[Side + i] = b.from_line(i * square_size).fetch(next);
    }
    if (next > 0) multiply_slabs<Side>(sums, slabs, slabs + Side);
    if (next >= a.depth) break;
    barrier();
    SPRAT_UNROLL
    for (int i = 0; i < Side; ++i) {
      a.put(fetched[i], slabs[i]);
      b.put(fetched[Side + i], slabs[Side + i]);
    }
    barrier();
  }
}

/// A square of sums in shared memory, as the first factor of another product.
struct SharedSquare {
  Slab slabs[square_size / slab_depth];

  /// The product will sum along the rows of the patches, or else down their columns.
  SPRAT_DEVICE void put(const Patch& patch, bool along_rows) {
    barrier();  // the last square may still be being read
    SPRAT_UNROLL
    for (int i = 0; i < patch_size; ++i) {
      const int depth = (along_rows ? patch_column() : patch_row()) + i;
      const int line = along_rows ? patch_row() : patch_column();
      Quad quad;
      SPRAT_UNROLL
      for (int j = 0; j < patch_size; ++j) {
        quad.values[j] = along_rows ? patch.values[j][i] : patch.values[i][j];
      }
      slabs[depth / slab_depth].quads[depth % slab_depth][line / patch_size] = quad;
    }
  }

  /// Adds its product with the first 64 of b's depth, through one more slab.
  SPRAT_DEVICE void add_product(Patch& sums, const Factor& b, Slab& slab) const {
    const int depth = lesser(b.depth, square_size);
    SPRAT_KEEP_LOOP
    for (int next = 0;; next += slab_depth) {
      const Quad fetched = next < depth ? b.fetch(next) : Quad{};
      if (next > 0) multiply_slabs<1>(&sums, &slabs[next / slab_depth - 1], &slab);
      if (next >= depth) break;
      barrier();
      b.put(fetched, slab);
      barrier();
    }
  }
};

}  // namespace sprat::gpu
