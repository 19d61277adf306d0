#include "sprat/backends/gpu/kernels/norm.h"

#include "sprat/backends/gpu/kernels/octets.h"

namespace sprat::gpu {
namespace {

// A team of threads takes a row, and each keeps `Kept` octets of it. Only what lies beyond those is
// read again.
template <class T, int Team, int Kept>
struct NormKernel : KernelDefaults {
  static constexpr int threads = Team == warp_lanes ? 128 : Team;
  static constexpr int stride = Team * octet_size;
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static float team_sum(float value, Shared& shared) {
    return Team == warp_lanes ? warp_sum(value) : block_sum(value, shared);
  }

  SPRAT_DEVICE static Octet<T> added(const Octet<T>& a, const Octet<T>& b) {
    float sums[octet_size];
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) sums[i] = a[i] + b[i];
    return Octet<T>::rounding(sums);
  }

  SPRAT_DEVICE static void run(const NormCall& call, Shared& shared) {
    const int64_t row = int64_t{block_index()} * (threads / Team) + thread_index() / Team;
    if (row >= call.rows) return;
    const int64_t width = call.width;
    const int first = thread_index() % Team * octet_size;
    const auto load = [&](const void* matrix, int64_t at) {
      return load_octet(static_cast<const T*>(matrix) + row * width + at, width - at);
    };
    const auto store = [&](void* matrix, int64_t at, const Octet<T>& octet) {
      store_octet(static_cast<T*>(matrix) + row * width + at, octet, width - at);
    };

    Octet<T> kept[Kept];
    SPRAT_UNROLL
    for (int i = 0; i < Kept; ++i) kept[i] = load(call.x, first + i * stride);
    if (call.addend != nullptr) {
      Octet<T> addends[Kept];
      SPRAT_UNROLL
      for (int i = 0; i < Kept; ++i) addends[i] = load(call.addend, first + i * stride);
      SPRAT_UNROLL
      for (int i = 0; i < Kept; ++i) {
        store(call.sum, first + i * stride, kept[i] = added(kept[i], addends[i]));
      }
      for (int64_t at = first + Kept * stride; at < width; at += stride) {
        store(call.sum, at, added(load(call.x, at), load(call.addend, at)));
      }
    }
    const auto for_each_octet = [&](auto visit) {
      SPRAT_UNROLL
      for (int i = 0; i < Kept; ++i) {
        if (first + i * stride < width) visit(first + i * stride, kept[i]);
      }
      for (int64_t at = first + Kept * stride; at < width; at += stride) {
        visit(at, load(call.addend != nullptr ? call.sum : call.x, at));
      }
    };

    float mean = 0;
    if (call.centred) {
      for_each_octet([&](int64_t, const Octet<T>& octet) {
        SPRAT_UNROLL
        for (int i = 0; i < octet_size; ++i) mean += octet[i];
      });
      mean = team_sum(mean, shared) / static_cast<float>(width);
    }
    float squares = 0;
    for_each_octet([&](int64_t at, const Octet<T>& octet) {
      const int count = static_cast<int>(lesser<int64_t>(width - at, octet_size));
      SPRAT_UNROLL
      for (int i = 0; i < octet_size; ++i) {
        if (i < count) squares += (octet[i] - mean) * (octet[i] - mean);
      }
    });
    const float scale =
        reciprocal_root(team_sum(squares, shared) / static_cast<float>(width) + call.epsilon);

    for_each_octet([&](int64_t at, const Octet<T>& octet) {
      float values[octet_size];
      SPRAT_UNROLL
      for (int i = 0; i < octet_size; ++i) values[i] = (octet[i] - mean) * scale;
      if (call.weight != nullptr) {
        const Octet<float> gains = load_octet(call.weight + at, width - at);
        SPRAT_UNROLL
        for (int i = 0; i < octet_size; ++i) values[i] *= gains[i];
      }
      if (call.bias != nullptr) {
        const Octet<float> shifts = load_octet(call.bias + at, width - at);
        SPRAT_UNROLL
        for (int i = 0; i < octet_size; ++i) values[i] += shifts[i];
      }
      store(call.result, at, Octet<T>::rounding(values));
    });
  }
};

// A block takes a row.
struct NormGradientKernel : KernelDefaults {
  static constexpr int threads = 128;
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static void run(const NormGradientCall& call, Shared& shared) {
    const int64_t first = block_index() * call.width;
    const float* x = call.x + first;
    const float* gradient = call.gradient + first;
    const auto mean_of = [&](auto term) {
      float sum = 0;
      for (int64_t i = thread_index(); i < call.width; i += threads) sum += term(i);
      return block_sum(sum, shared) / static_cast<float>(call.width);
    };
    const float mean = call.centred ? mean_of([&](int64_t i) { return x[i]; }) : 0;
    const float variance = mean_of([&](int64_t i) { return (x[i] - mean) * (x[i] - mean); });
    const float scale = reciprocal_root(variance + call.epsilon);
    const auto normal = [&](int64_t i) { return (x[i] - mean) * scale; };

    // The gradient of the normalised row waits where that of x will be.
    float* pull = call.of_x + first;
    for (int64_t i = thread_index(); i < call.width; i += threads) {
      pull[i] = gradient[i] * (call.weight != nullptr ? call.weight[i] : 1);
      if (call.of_weight != nullptr) call.of_weight[first + i] = gradient[i] * normal(i);
    }
    const float mean_pull = call.centred ? mean_of([&](int64_t i) { return pull[i]; }) : 0;
    const float along = mean_of([&](int64_t i) { return pull[i] * normal(i); });
    for (int64_t i = thread_index(); i < call.width; i += threads) {
      const float passed = call.sum_gradient != nullptr ? call.sum_gradient[first + i] : 0;
      pull[i] = (pull[i] - mean_pull - normal(i) * along) * scale + passed;
    }
  }
};

}  // namespace

void normalise(const Queue& queue, const NormCall& call) {
  with_float_type(call.type, [&]<class T>(T) {
    if (call.width <= 2 * warp_lanes * octet_size) {
      using Kernel = NormKernel<T, warp_lanes, 2>;
      launch<Kernel>(queue, blocks_for(call.rows, Kernel::threads / warp_lanes), call);
    } else {
      launch<NormKernel<T, 256, 4>>(queue, call.rows, call);
    }
  });
}

void differentiate_norm(const Queue& queue, const NormGradientCall& call) {
  launch<NormGradientKernel>(queue, call.rows, call);
}

}  // namespace sprat::gpu
