// A convolution and its gradients as implicit matrix products, one for each group. The matrix of
// windows is never stored: a block gathers a slab of each factor at a time into shared memory. It
// has a square of sums, and each of its threads a patch. Each sum is made in order of depth.
#include "sprat/backends/gpu/kernels/conv2d.h"
#include "sprat/backends/gpu/kernels/image_places.h"

namespace sprat::gpu {
namespace {

// A pixel of an item, or a tap of a channel or of a filter.
struct Spot {
  int plane;
  int row;
  int column;
};

// The spots that a product's columns or its depth count through, in row-major order.
struct Spots {
  int planes;
  int height;
  int width;

  constexpr int count() const { return planes * height * width; }
  constexpr Spot operator[](int index) const {
    return {index / width / height, index / width % height, index % width};
  }
};

constexpr Spots pixels_of(const Images& images) {
  return {images.items, images.height, images.width};
}

constexpr Spots taps_of(const Conv2dCall& call, int planes) {
  return {planes, call.weight.height, call.weight.width};
}

// What the three products share. Each adds its rows(), columns() and depth(), the elements of its
// first() and second() factors, and a way to write() a sum.
template <class T>
struct GroupProduct {
  using Value = T;
  /// Whether neighbours in memory lie along the second factor's depth, as they do in the first.
  static constexpr bool second_runs_deep = false;

  const Conv2dCall& call;
  int first_channel;
  int first_filter;
  int part;

  SPRAT_DEVICE T window(const Spot& pixel, const Spot& tap) const {
    const ImagePlace from = {pixel.plane, first_channel + tap.plane,
                             call.down.source(pixel.row, tap.row),
                             call.across.source(pixel.column, tap.column)};
    return from.row < 0 || from.column < 0 ? 0 : element_at<T>(call.x, from);
  }
};

template <class T>
struct ForwardProduct : GroupProduct<T> {
  static constexpr int rows(const Conv2dCall& of) { return of.group_filters; }
  static constexpr Spots columns(const Conv2dCall& of) { return pixels_of(of.result); }
  static constexpr Spots depth(const Conv2dCall& of) { return taps_of(of, of.group_channels); }

  SPRAT_DEVICE T first(int filter, const Spot& tap) const {
    return element_at<T>(this->call.weight,
                         {this->first_filter + filter, tap.plane, tap.row, tap.column});
  }
  SPRAT_DEVICE T second(const Spot& pixel, const Spot& tap) const {
    return this->window(pixel, tap);
  }
  SPRAT_DEVICE void write(int filter, const Spot& pixel, T sum) const {
    const ImagePlace at = {pixel.plane, this->first_filter + filter, pixel.row, pixel.column};
    element_at<T>(this->call.result, at) = finished(this->call.epilogue, at, sum);
  }
};

template <class T>
struct InputGradientProduct : GroupProduct<T> {
  static constexpr int rows(const Conv2dCall& of) { return of.group_channels; }
  static constexpr Spots columns(const Conv2dCall& of) { return pixels_of(of.x); }
  static constexpr Spots depth(const Conv2dCall& of) { return taps_of(of, of.group_filters); }

  SPRAT_DEVICE T first(int channel, const Spot& tap) const {
    return element_at<T>(this->call.weight,
                         {this->first_filter + tap.plane, channel, tap.row, tap.column});
  }
  SPRAT_DEVICE T second(const Spot& pixel, const Spot& tap) const {
    const Images& upstream = this->call.result;
    const int row = this->call.down.output_meeting(pixel.row, tap.row);
    const int column = this->call.across.output_meeting(pixel.column, tap.column);
    if (row < 0 || row >= upstream.height || column < 0 || column >= upstream.width) return 0;
    return element_at<T>(upstream, {pixel.plane, this->first_filter + tap.plane, row, column});
  }
  SPRAT_DEVICE void write(int channel, const Spot& pixel, T sum) const {
    const ImagePlace at = {pixel.plane, this->first_channel + channel, pixel.row, pixel.column};
    element_at<T>(this->call.x, at) = sum;
  }
};

template <class T>
struct WeightGradientProduct : GroupProduct<T> {
  static constexpr bool second_runs_deep = true;

  static constexpr int rows(const Conv2dCall& of) { return of.group_filters; }
  static constexpr Spots columns(const Conv2dCall& of) { return taps_of(of, of.group_channels); }
  static constexpr Spots depth(const Conv2dCall& of) { return pixels_of(of.result); }

  SPRAT_DEVICE T first(int filter, const Spot& pixel) const {
    return element_at<T>(this->call.result,
                         {pixel.plane, this->first_filter + filter, pixel.row, pixel.column});
  }
  SPRAT_DEVICE T second(const Spot& tap, const Spot& pixel) const {
    return this->window(pixel, tap);
  }
  SPRAT_DEVICE void write(int filter, const Spot& tap, T sum) const {
    const int line = this->part * this->call.result.channels + this->first_filter + filter;
    element_at<T>(this->call.weight, {line, tap.plane, tap.row, tap.column}) = sum;
  }
};

constexpr int patch_side = 4;
/// Also the depth of a slab, so that a thread gathers `patch_side` elements of each.
constexpr int patches_along = conv_tile_side / patch_side;

constexpr int tiles_along(int size) { return (size + conv_tile_side - 1) / conv_tile_side; }

// The elements of a slab that a thread gathers: one depth of some lines, `patches_along` apart.
struct SlabShare {
  int depth;
  int first_line;

  SPRAT_DEVICE int line(int i) const { return first_line + i * patches_along; }
};

SPRAT_DEVICE SlabShare own_share(bool runs_deep) {
  const int fast = thread_index() % patches_along;
  const int slow = thread_index() / patches_along;
  return runs_deep ? SlabShare{fast, slow} : SlabShare{slow, fast};
}

template <class Product>
struct ImplicitProductKernel : KernelDefaults {
  using T = typename Product::Value;
  static constexpr int threads = patches_along * patches_along;
  static constexpr int resident_blocks = sizeof(T) == sizeof(float) ? 2 : 1;

  struct alignas(Chunk) Run {
    T values[patch_side];
  };
  // The padding spreads the banks.
  using Slab = Run[patches_along][patches_along + 1];
  using Patch = T[patch_side][patch_side];
  struct Shared {
    Slab first;
    Slab second;
  };

  static int64_t blocks(const Conv2dCall& call) {
    return int64_t{tiles_along(Product::rows(call))} * tiles_along(Product::columns(call).count()) *
           call.groups * call.parts;
  }

  SPRAT_DEVICE static void put(const Run& gathered, const SlabShare& share, Slab& slab) {
    SPRAT_UNROLL
    for (int i = 0; i < patch_side; ++i) {
      const int line = share.line(i);
      slab[share.depth][line / patch_side].values[line % patch_side] = gathered.values[i];
    }
  }

  SPRAT_DEVICE static void multiply(const Shared& slabs, Patch& sums) {
    SPRAT_UNROLL
    for (int k = 0; k < patches_along; ++k) {
      const Run rows = slabs.first[k][thread_index() / patches_along];
      const Run columns = slabs.second[k][thread_index() % patches_along];
      SPRAT_UNROLL
      for (int i = 0; i < patch_side * patch_side; ++i) {
        sums[i / patch_side][i % patch_side] +=
            rows.values[i / patch_side] * columns.values[i % patch_side];
      }
    }
  }

  // Lines beyond the last repeat it, and their sums are never written.
  SPRAT_DEVICE static void sum_square(const Product& product, int top, int left, Shared& shared,
                                      Patch& sums) {
    const Conv2dCall& call = product.call;
    const Spots columns = Product::columns(call);
    const Spots depth = Product::depth(call);
    const SlabShare of_first = own_share(true);
    const SlabShare of_second = own_share(Product::second_runs_deep);
    int own_rows[patch_side];
    Spot own_columns[patch_side];
    SPRAT_UNROLL
    for (int i = 0; i < patch_side; ++i) {
      own_rows[i] = lesser(top + of_first.line(i), Product::rows(call) - 1);
      own_columns[i] = columns[lesser(left + of_second.line(i), columns.count() - 1)];
    }
    const int start = product.part * call.part_pixels;
    const int end = product.part + 1 < call.parts ? start + call.part_pixels : depth.count();

    // Each slab is gathered while the one before it is multiplied.
    SPRAT_KEEP_LOOP
    for (int next = start;; next += patches_along) {
      Run first = {};
      Run second = {};
      if (next + of_first.depth < end) {
        const Spot step = depth[next + of_first.depth];
        SPRAT_UNROLL
        for (int i = 0; i < patch_side; ++i) first.values[i] = product.first(own_rows[i], step);
      }
      if (next + of_second.depth < end) {
        const Spot step = depth[next + of_second.depth];
        SPRAT_UNROLL
        for (int i = 0; i < patch_side; ++i) {
          second.values[i] = product.second(own_columns[i], step);
        }
      }
      if (next > start) multiply(shared, sums);
      if (next >= end) break;
      barrier();
      put(first, of_first, shared.first);
      put(second, of_second, shared.second);
      barrier();
    }
  }

  SPRAT_DEVICE static void run(const Conv2dCall& call, Shared& shared) {
    const int rows = Product::rows(call);
    const Spots columns = Product::columns(call);
    const int down = tiles_along(rows);
    const int across = tiles_along(columns.count());
    const int top = block_index() % down * conv_tile_side;
    const int left = block_index() / down % across * conv_tile_side;
    const int group = block_index() / down / across % call.groups;
    const int part = block_index() / down / across / call.groups;
    const Product product = {{call, group * call.group_channels, group * call.group_filters, part}};
    Patch sums = {};
    sum_square(product, top, left, shared, sums);

    SPRAT_UNROLL
    for (int j = 0; j < patch_side; ++j) {
      const int column = left + thread_index() % patches_along * patch_side + j;
      if (column >= columns.count()) continue;
      const Spot spot = columns[column];
      SPRAT_UNROLL
      for (int i = 0; i < patch_side; ++i) {
        const int row = top + thread_index() / patches_along * patch_side + i;
        if (row < rows) product.write(row, spot, sums[i][j]);
      }
    }
  }
};

template <template <class> class Product>
void launch_product(const Queue& queue, const Conv2dCall& call) {
  using Narrow = ImplicitProductKernel<Product<float>>;
  using Wide = ImplicitProductKernel<Product<double>>;
  if (call.x.is_f64) return launch<Wide>(queue, Wide::blocks(call), call);
  launch<Narrow>(queue, Narrow::blocks(call), call);
}

}  // namespace

void convolve_in_tiles(const Queue& queue, const Conv2dCall& call) {
  launch_product<ForwardProduct>(queue, call);
}

void input_gradient_in_tiles(const Queue& queue, const Conv2dCall& call) {
  launch_product<InputGradientProduct>(queue, call);
}

void weight_gradient_in_tiles(const Queue& queue, const Conv2dCall& call) {
  launch_product<WeightGradientProduct>(queue, call);
}

}  // namespace sprat::gpu
