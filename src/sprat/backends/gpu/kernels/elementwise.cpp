#include "sprat/backends/gpu/kernels/elementwise.h"

#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/items.h"
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/ops/random_bits.h"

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

struct ActivateItem {
  SPRAT_DEVICE static void run(const ActivateCall& call, int64_t at) {
    call.result[at] = activated(call.activation, call.x[at]);
  }
};

// It drops the very elements that the CPU does.
struct DropoutItem {
  SPRAT_DEVICE static void run(const DropoutCall& call, int64_t at) {
    uint32_t first = 1;
    uint32_t second = 2;
    for (int i = 0; i < call.seed_words; ++i) {
      const uint32_t next = random_bits(first, second, call.seed[i]);
      second = random_bits(second, ~first, call.seed[i]);
      first = next;
    }
    const auto position = static_cast<uint32_t>(call.first_position + at);
    const bool dropped = random_bits(first, second, position) < call.threshold;
    call.result[at] = dropped ? 0 : call.x[at] / call.kept_share;
  }
};

struct GateGradientItem {
  SPRAT_DEVICE static void run(const GateGradientCall& call, int64_t at) {
    const float gate = call.gates[at];
    float pull = call.gradient[at];
    if (call.values != nullptr) {
      const float value = call.values[at];
      const bool is_cut =
          call.activation == Activation::clamped_swish && fabsf(value) > clamped_swish_limit;
      call.of_values[at] = is_cut ? 0 : pull * activated(call.activation, gate);
      pull *= gated_factor(call.activation, value);
    }
    call.of_gates[at] = pull * slope_of(call.activation, gate);
  }
};

struct CapGradientItem {
  SPRAT_DEVICE static void run(const CapGradientCall& call, int64_t at) {
    const float x = call.x[at];
    if (call.is_soft) {
      call.result[at] = call.gradient[at] * ((call.cap - x) / call.cap) * (1 + x / call.cap);
    } else {
      call.result[at] = fabsf(x) > call.cap ? 0 : call.gradient[at];
    }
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

void activate_values(const Queue& queue, const ActivateCall& call) {
  launch_items<ActivateItem>(queue, call);
}

void drop_out(const Queue& queue, const DropoutCall& call) {
  launch_items<DropoutItem>(queue, call);
}

void differentiate_gates(const Queue& queue, const GateGradientCall& call) {
  launch_items<GateGradientItem>(queue, call);
}

void differentiate_cap(const Queue& queue, const CapGradientCall& call) {
  launch_items<CapGradientItem>(queue, call);
}

}  // namespace sprat::gpu
