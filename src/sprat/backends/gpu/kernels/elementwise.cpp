#include "sprat/backends/gpu/kernels/elementwise.h"

#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {
namespace {

template <class T>
struct ScaledSumKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const ScaledSumCall& call, Shared&) {
    const int64_t at = thread_in_grid<threads>() * octet_size;
    const int64_t left = call.count - at;
    if (left <= 0) return;
    const Octet<T> a = load_octet(static_cast<const T*>(call.a) + at, left);
    const Octet<T> b =
        call.b != nullptr ? load_octet(static_cast<const T*>(call.b) + at, left) : Octet<T>{};
    float sums[octet_size];
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) sums[i] = call.scale * (a[i] + b[i]);
    store_octet(static_cast<T*>(call.result) + at, Octet<T>::rounding(sums), left);
  }
};

// A thread's values lie a block apart, so rows need no alignment.
struct GateKernel : KernelDefaults {
  static constexpr int each = 4;

  SPRAT_DEVICE static void run(const GateCall& call, Shared&) {
    const int64_t first = int64_t{block_index()} * threads * each + thread_index();
    float gates[each];
    float values[each];
    SPRAT_UNROLL
    for (int i = 0; i < each; ++i) {
      const int64_t at = lesser(first + i * threads, call.count - 1);
      gates[i] = call.gates[call.share == 1 ? at : at / call.share];
      values[i] = call.values[at];
    }
    SPRAT_UNROLL
    for (int i = 0; i < each; ++i) {
      const int64_t at = first + i * threads;
      if (at < call.count) call.result[at] = gated_by(call.activation, gates[i], values[i]);
    }
  }
};

template <bool Soft>
struct CapKernel : KernelDefaults {
  SPRAT_DEVICE static float limited(float x, float cap) {
    if (Soft) return cap * tanhf(x / cap);
    return x < -cap ? -cap : x > cap ? cap : x;  // a NaN stays one
  }

  SPRAT_DEVICE static void run(const CapCall& call, Shared&) {
    const int64_t at = thread_in_grid<threads>() * octet_size;
    if (at >= call.count) return;
    const Octet<float> x = load_octet(call.x + at, call.count - at);
    float capped[octet_size];
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) capped[i] = limited(x[i], call.cap);
    store_octet(call.result + at, Octet<float>::rounding(capped), call.count - at);
  }
};

}  // namespace

void add_and_scale(const Queue& queue, const ScaledSumCall& call) {
  with_float_type(call.type, [&]<class T>(T) {
    launch_threads<ScaledSumKernel<T>>(queue, blocks_for(call.count, octet_size), call);
  });
}

void apply_gates(const Queue& queue, const GateCall& call) {
  launch_threads<GateKernel>(queue, blocks_for(call.count, GateKernel::each), call);
}

void cap_softly(const Queue& queue, const CapCall& call) {
  launch_threads<CapKernel<true>>(queue, blocks_for(call.count, octet_size), call);
}

void clamp_values(const Queue& queue, const CapCall& call) {
  launch_threads<CapKernel<false>>(queue, blocks_for(call.count, octet_size), call);
}

}  // namespace sprat::gpu
