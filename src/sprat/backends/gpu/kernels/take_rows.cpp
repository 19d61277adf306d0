#include "sprat/backends/gpu/kernels/take_rows.h"

#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/backends/gpu/kernels/packing.h"

namespace sprat::gpu {
namespace {

// A thread takes `Piece::size` of a row's width.
template <class Piece>
struct TakeKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const TakeCall& call, Shared&) {
    const int64_t pieces = call.width / Piece::size;
    const int64_t at = thread_in_grid<threads>();
    if (at >= call.count * pieces) return;
    const int64_t row =
        call.indices != nullptr ? call.indices[at / pieces] : call.first_row + at / pieces;
    if (in_range(row, call.table_rows, Finding::row, call.finding))
      Piece::take(call, row, at % pieces, at);
  }
};

template <class T>
struct StoredPiece {
  static constexpr int size = sizeof(T);

  SPRAT_DEVICE static void take(const TakeCall& call, int64_t row, int64_t piece, int64_t at) {
    static_cast<T*>(call.result)[at] =
        reinterpret_cast<const T*>(call.table + row * call.width)[piece];
  }
};

SPRAT_DEVICE const uint8_t* panel_of(const TakeCall& call, int64_t row) {
  return call.table + row / panel_rows * call.format.panel_bytes;
}

struct FloatPiece {
  static constexpr int size = 1;

  SPRAT_DEVICE static void take(const TakeCall& call, int64_t row, int64_t column, int64_t at) {
    static_cast<float*>(call.result)[at] = load_element(panel_of(call, row), call.format.element,
                                                        column * panel_rows + row % panel_rows);
  }
};

template <class P>
struct QuadPiece {
  static constexpr int size = quad_size;

  SPRAT_DEVICE static void take(const TakeCall& call, int64_t row, int64_t piece, int64_t at) {
    const auto group = static_cast<int>(piece / group_quads);
    const auto quad = static_cast<int>(piece % group_quads);
    const auto lane = static_cast<int>(row % panel_rows);
    const uint8_t* panel = panel_of(call, row);
    const auto word = [&](int line) {
      return Loaded<quad_size>::from(P::lines_of(panel, group, lane) + line * line_bytes).word(0);
    };
    const uint32_t levels =
        P::levels(word(P::low_line(quad)), word(P::high_line(quad)), quad, call.format);
    const auto part =
        PartScales<P, 1>::from(panel, group, quad * P::group_parts / group_quads, lane);
    SPRAT_UNROLL
    for (int i = 0; i < quad_size; ++i) {
      const auto level = static_cast<float>(static_cast<int8_t>(levels >> 8 * i) - P::excess);
      static_cast<float*>(call.result)[at * quad_size + i] =
          part.scale(0, call.format) * level + part.offset(0);
    }
  }
};

template <class Piece>
void take_pieces(const Queue& queue, const TakeCall& call) {
  launch_threads<TakeKernel<Piece>>(queue, call.count * (call.width / Piece::size), call);
}

}  // namespace

void take_tensor_rows(const Queue& queue, const TakeCall& call) {
  const auto misalignment = reinterpret_cast<uintptr_t>(call.table) |
                            reinterpret_cast<uintptr_t>(call.result) | call.width;
  if (misalignment % sizeof(Chunk) == 0) return take_pieces<StoredPiece<Chunk>>(queue, call);
  take_pieces<StoredPiece<uint8_t>>(queue, call);
}

void take_weight_rows(const Queue& queue, const TakeCall& call) {
  if (call.format.scheme < 0) return take_pieces<FloatPiece>(queue, call);
  with_packing(call.format.scheme, [&]<class P>(P) { take_pieces<QuadPiece<P>>(queue, call); });
}

}  // namespace sprat::gpu
