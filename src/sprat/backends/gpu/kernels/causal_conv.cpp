// A token whose window lies within its run needs no state, so all such are computed side by side.
// Whatever reads or writes a slot is left to the thread of the run's first token, which keeps it
// in order.
#include "sprat/backends/gpu/kernels/activations.h"
#include "sprat/backends/gpu/kernels/state_runs.h"

namespace sprat::gpu {
namespace {

// A thread takes one channel of a few neighbouring tokens. Its arrays count back from the newest.
template <int MaxTaps>
struct CausalConvKernel : KernelDefaults {
  using Window = float[MaxTaps];

  struct Channel {
    const CausalConvCall& call;
    // Threads beyond the last channel repeat it and write nothing, since their warp needs them.
    int64_t index;
    bool writes;
    float bias;
    Window weights;
    Window window;

    // `newest` is the row that goes to position `first`.
    SPRAT_DEVICE void load(Window& values, const float* rows, int64_t newest, int first) const {
      SPRAT_UNROLL
      for (int i = 0; i < MaxTaps; ++i) {
        const bool exists = rows != nullptr && i >= first && i < call.taps;
        values[i] = exists ? rows[(newest - i + first) * call.channels + index] : 0;
      }
    }

    SPRAT_DEVICE void write_result(int token) const {
      float sum = bias;
      SPRAT_UNROLL
      for (int i = MaxTaps - 1; i >= 0; --i) {
        if (i < call.taps) sum += weights[i] * window[i];
      }
      if (writes) call.result[token * call.channels + index] = activated(call.activation, sum);
    }

    SPRAT_DEVICE void write_state(int token) const {
      float* slot = state_after(call.state, token);
      if (slot == nullptr || !writes) return;
      SPRAT_UNROLL
      for (int i = 0; i < MaxTaps - 1; ++i) {
        if (i < call.taps - 1) slot[(call.taps - 2 - i) * call.channels + index] = window[i];
      }
    }
  };

  // A decoding batch holds many runs, which should not wait for each other.
  static constexpr int span(const CausalConvCall& call) { return call.state.tokens > 256 ? 8 : 1; }

  // The first token from `token` on that writes a slot or closes a run.
  SPRAT_DEVICE static int next_stop(const StateSlots& state, int token) {
    for (;; token += 4 * warp_lanes) {
      int stop = INT32_MAX;
      SPRAT_UNROLL
      for (int i = 3; i >= 0; --i) {
        const int at = lesser(token + i * warp_lanes + lane_index(), state.tokens - 1);
        const bool closes = closes_run(state, at);
        if (state.writes[at] != no_slot || closes) stop = at;
      }
      stop = warp_min(stop);
      if (stop != INT32_MAX) return stop;
    }
  }

  SPRAT_DEVICE static void lead_run(const CausalConvCall& call, Channel& channel, int first) {
    channel.load(channel.window, state_before(call.state, first), call.taps - 2, 1);
    int token = first;
    for (; token < first + call.taps - 1; ++token) {
      channel.window[0] = call.x[token * call.channels + channel.index];
      channel.write_result(token);
      channel.write_state(token);
      if (closes_run(call.state, token)) return;
      SPRAT_UNROLL
      for (int i = MaxTaps - 1; i > 0; --i) channel.window[i] = channel.window[i - 1];
    }
    do {
      token = next_stop(call.state, token);
      channel.load(channel.window, call.x, token, 0);
      channel.write_state(token);
    } while (!closes_run(call.state, token++));
  }

  SPRAT_DEVICE static void run(const CausalConvCall& call, Shared&) {
    const int across = static_cast<int>(blocks_for(call.channels, threads));
    const int64_t index = int64_t{block_index() % across} * threads + thread_index();
    Channel channel = {call, lesser(index, call.channels - 1), index < call.channels};
    channel.bias = call.bias != nullptr ? call.bias[channel.index] : 0;
    channel.load(channel.weights, call.weight, call.taps - 1, 0);

    const int first = block_index() / across * span(call);
    for (int token = first; token < lesser(first + span(call), call.state.tokens); ++token) {
      int behind = 0;
      while (behind < call.taps - 1 && !opens_run(call.state, token - behind)) ++behind;
      if (behind == 0) lead_run(call, channel, token);
      if (behind < call.taps - 1) continue;
      channel.load(channel.window, call.x, token, 0);
      channel.write_result(token);
    }
  }
};

template <class Kernel>
void launch_conv(const Queue& queue, const CausalConvCall& call) {
  const int64_t spans = blocks_for(call.state.tokens, Kernel::span(call));
  launch<Kernel>(queue, spans * blocks_for(call.channels, Kernel::threads), call);
}

}  // namespace

void convolve_causally(const Queue& queue, const CausalConvCall& call) {
  if (call.taps <= 4) return launch_conv<CausalConvKernel<4>>(queue, call);
  launch_conv<CausalConvKernel<CausalConvCall::max_taps>>(queue, call);
}

}  // namespace sprat::gpu
