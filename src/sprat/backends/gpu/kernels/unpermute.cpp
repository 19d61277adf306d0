#include "sprat/backends/gpu/kernels/unpermute.h"

#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {
namespace {

// A warp sums a segment of one token's rows, of which it fetches `batch` at a time.
template <class T>
struct UnpermuteKernel : KernelDefaults {
  static constexpr int threads = 128;
  static constexpr int resident_blocks = 6;
  static constexpr int batch = 4;
  static constexpr int pieces = 4 / sizeof(T);
  static constexpr int stride = warp_lanes * octet_size;
  using Totals = float[pieces][octet_size];

  struct Choice {
    // Negative for none.
    int place = -1;
    float weight = 0;
  };

  static constexpr int64_t segments(const UnpermuteCall& call) {
    return blocks_for(call.width, pieces * stride);
  }

  SPRAT_DEVICE static Choice choice_of(const UnpermuteCall& call, int64_t token, int64_t slot) {
    if (slot >= call.each) return {};
    const Choice choice = {call.places[token * call.each + slot],
                           call.weights[token * call.each + slot]};
    const bool counts =
        choice.place >= 0 && in_range(choice.place, call.row_count, Finding::row, call.finding);
    return counts ? choice : Choice{};
  }

  // Adds the rows that the lanes from `lane` on have chosen. If `Whole`, the segment is aligned and
  // lies within the row, and no branch comes between the loads.
  template <bool Whole>
  SPRAT_DEVICE static void add_batch(const UnpermuteCall& call, const Choice& own, int lane,
                                     int64_t first, Totals& totals) {
    constexpr int count = Whole ? batch : 1;
    Octet<T> octets[count][pieces] = {};
    SPRAT_UNROLL
    for (int j = 0; j < count; ++j) {
      const int place = shuffle(own.place, lane + j);
      if (place < 0) continue;
      const T* row = static_cast<const T*>(call.rows) + place * call.width + first;
      SPRAT_UNROLL
      for (int i = 0; i < pieces; ++i) {
        octets[j][i] = Whole ? *reinterpret_cast<const Octet<T>*>(row + i * stride)
                             : load_octet(row + i * stride, call.width - first - i * stride);
      }
    }
    SPRAT_UNROLL
    for (int j = 0; j < count; ++j) {
      const float weight = shuffle(own.weight, lane + j);
      SPRAT_UNROLL
      for (int i = 0; i < pieces * octet_size; ++i) {
        totals[i / octet_size][i % octet_size] +=
            weight * octets[j][i / octet_size][i % octet_size];
      }
    }
  }

  SPRAT_DEVICE static void run(const UnpermuteCall& call, Shared&) {
    const int64_t token = warp_in_grid<threads>() / segments(call);
    const int64_t start = warp_in_grid<threads>() % segments(call) * pieces * stride;
    if (token >= call.tokens) return;
    const int64_t first = start + lane_index() * octet_size;
    const bool whole = start + pieces * stride <= call.width && is_aligned(call.rows) &&
                       call.width * sizeof(T) % sizeof(Chunk) == 0;
    Totals totals = {};
    for (int64_t slot = 0; slot < call.each; slot += warp_lanes) {
      const Choice own = choice_of(call, token, slot + lane_index());
      const int count = static_cast<int>(lesser<int64_t>(call.each - slot, warp_lanes));
      SPRAT_KEEP_LOOP
      for (int lane = 0; lane < count; lane += whole ? batch : 1) {
        if (whole) {
          add_batch<true>(call, own, lane, first, totals);
        } else {
          add_batch<false>(call, own, lane, first, totals);
        }
      }
    }
    T* result = static_cast<T*>(call.result) + token * call.width + first;
    SPRAT_UNROLL
    for (int i = 0; i < pieces; ++i) {
      store_octet(result + i * stride, Octet<T>::rounding(totals[i]),
                  call.width - first - i * stride);
    }
  }
};

}  // namespace

void unpermute(const Queue& queue, const UnpermuteCall& call) {
  with_float_type(call.type, [&]<class T>(T) {
    launch_warps<UnpermuteKernel<T>>(queue, call.tokens * UnpermuteKernel<T>::segments(call), call);
  });
}

}  // namespace sprat::gpu
