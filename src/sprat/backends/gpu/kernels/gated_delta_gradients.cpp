// No state is kept for each token. With the miss m = v − (αS)ᵀk, the state's gradient D and the
// result's g, a run is walked three times:
//
//     forwards   m,  and dq = S g
//     backwards  dv = β Dᵀk,  and dk = β D m
//     forwards   dk −= αS dv,  with S as it was before the token
//
// The gradient of log α is the sum of q·dq − v·dv over this token and all later ones.
#include "sprat/backends/gpu/kernels/delta_columns.h"
#include "sprat/backends/gpu/kernels/grid.h"
#include "sprat/backends/gpu/kernels/state_runs.h"

namespace sprat::gpu {
namespace {

constexpr int walk_threads = 64;

SPRAT_DEVICE float squares_in(const float* vector, int size) {
  float squares = 0;
  for (int i = 0; i < size; ++i) squares += vector[i] * vector[i];
  return squares;
}

SPRAT_DEVICE float* scaled_gradients(const DeltaGradientCall& call, int token, int head) {
  const GatedDeltaCall& rule = call.forward;
  return call.of_scaled + (int64_t{token} * rule.value_heads + head) * 2 * rule.key_size;
}

// A block's value head, whose matrix [key_size, value_size] is in scratch: S or D, in turn. Threads
// take its columns to change it, and its rows to multiply it by a vector.
class HeadWalk : DeltaColumns {
 public:
  SPRAT_DEVICE explicit HeadWalk(const DeltaGradientCall& call)
      : DeltaColumns(call.forward, block_index() % call.forward.value_heads, 0),
        whole_(call),
        matrix_(call_.scratch + int64_t{block_index()} * call_.key_size * call_.value_size) {}

  SPRAT_DEVICE void differentiate(int first, int end, BlockSums<walk_threads>& sums) const {
    load(state_before(call_.state, first));
    for (int token = first; token < end; ++token) {
      advance(token);
      multiply(whole_.gradient + result_offset(token),
               [&](int i, float sum) { of_query(token)[i] = sum; });
    }
    load(nullptr);
    float of_log_decay = 0;
    for (int token = end - 1; token >= first; --token) step_back(token, of_log_decay, sums);
    load(state_before(call_.state, first));
    for (int token = first; token < end; ++token) {
      const float kept = decay(of_head(call_.a, token));
      multiply(of_values(token), [&](int i, float sum) { of_key(token)[i] -= kept * sum; });
      advance(token);
    }
  }

 private:
  SPRAT_DEVICE float& cell(int i, int j) const { return matrix_[int64_t{i} * columns() + j]; }
  SPRAT_DEVICE float* of_query(int token) const { return scaled_gradients(whole_, token, head_); }
  SPRAT_DEVICE float* of_key(int token) const { return of_query(token) + call_.key_size; }
  SPRAT_DEVICE float* of_values(int token) const { return whole_.of_x + (values(token) - call_.x); }
  SPRAT_DEVICE float* misses(int token) const { return whole_.misses + result_offset(token); }

  SPRAT_DEVICE void load(const float* slot) const {
    for (int j = thread_index(); j < columns(); j += walk_threads) {
      const int64_t column = DeltaColumns(call_, head_, j - j % delta_strip).state_offset();
      for (int i = 0; i < call_.key_size; ++i) {
        cell(i, j) =
            slot != nullptr ? slot[column + int64_t{i} * delta_strip + j % delta_strip] : 0;
      }
    }
  }

  // Calls `take(i, sum)` for this thread's rows of the matrix times `vector`.
  template <class Take>
  SPRAT_DEVICE void multiply(const float* vector, Take take) const {
    barrier();
    for (int i = thread_index(); i < call_.key_size; i += walk_threads) {
      float sum = 0;
      for (int j = 0; j < columns(); ++j) sum += cell(i, j) * vector[j];
      take(i, sum);
    }
    barrier();
  }

  SPRAT_DEVICE void advance(int token) const {
    const float* k = key(token);
    const float scale = key_scale(squares_in(k, call_.key_size));
    const float kept = decay(of_head(call_.a, token));
    const float strength = sigmoid(of_head(call_.b, token));
    for (int j = thread_index(); j < columns(); j += walk_threads) {
      float recalled = 0;
      for (int i = 0; i < call_.key_size; ++i) recalled += cell(i, j) * k[i];
      const float miss = misses(token)[j] = values(token)[j] - kept * scale * recalled;
      const float change = strength * scale * miss;
      for (int i = 0; i < call_.key_size; ++i) cell(i, j) = kept * cell(i, j) + k[i] * change;
    }
  }

  SPRAT_DEVICE void step_back(int token, float& of_log_decay, BlockSums<walk_threads>& sums) const {
    const float* q = query(token);
    const float* k = key(token);
    const float q_scale = query_scale(squares_in(q, call_.key_size));
    const float k_scale = key_scale(squares_in(k, call_.key_size));
    const float strength = sigmoid(of_head(call_.b, token));
    float along_misses = 0;
    float balance = 0;
    for (int j = thread_index(); j < columns(); j += walk_threads) {
      const float pull = q_scale * whole_.gradient[result_offset(token) + j];
      float along_key = 0;
      for (int i = 0; i < call_.key_size; ++i) along_key += (cell(i, j) += q[i] * pull) * k[i];
      const float of_value = of_values(token)[j] = strength * k_scale * along_key;
      along_misses += of_value * misses(token)[j];
      balance -= of_value * values(token)[j];
    }
    multiply(misses(token), [&](int i, float sum) {
      of_key(token)[i] = strength * sum;
      balance += q_scale * q[i] * of_query(token)[i];
    });
    const float kept = decay(of_head(call_.a, token));
    for (int j = thread_index(); j < columns(); j += walk_threads) {
      const float taken = k_scale * of_values(token)[j];
      for (int i = 0; i < call_.key_size; ++i) cell(i, j) = kept * (cell(i, j) - k[i] * taken);
    }
    along_misses = block_sum(along_misses, sums);
    of_log_decay += block_sum(balance, sums);
    if (thread_index() != 0) return;
    const int64_t at = int64_t{token} * call_.value_heads + head_;
    whole_.of_a[at] = of_log_decay * decay_slope(call_.a[at]);
    whole_.of_b[at] = along_misses * sigmoid(-call_.b[at]);
  }

  const DeltaGradientCall& whole_;
  float* matrix_;
};

// Runs are shared among blocks as they are in the forward kernels.
struct DeltaWalkKernel : KernelDefaults {
  static constexpr int threads = walk_threads;
  using Shared = BlockSums<threads>;

  SPRAT_DEVICE static void run(const DeltaGradientCall& call, Shared& shared) {
    const GatedDeltaCall& rule = call.forward;
    const HeadWalk walk(call);
    for (int first = block_index() / rule.value_heads; first < rule.state.tokens;
         first += rule.runs_at_once) {
      if (!opens_run(rule.state, first)) continue;
      int last = first;
      while (!closes_run(rule.state, last)) ++last;
      walk.differentiate(first, last + 1, shared);
    }
  }
};

// A warp takes a query or a key. It adds up the value heads that share it, and undoes the scaling.
struct DeltaScalingKernel : KernelDefaults {
  SPRAT_DEVICE static void run(const DeltaGradientCall& call, Shared&) {
    const GatedDeltaCall& rule = call.forward;
    const int64_t number = warp_in_grid<threads>();
    const bool is_key = number % 2 == 1;
    const auto key_head = static_cast<int>(number / 2 % rule.key_heads);
    const auto token = static_cast<int>(number / 2 / rule.key_heads);
    if (token >= rule.state.tokens) return;
    const int sharers = rule.value_heads / rule.key_heads;
    const auto sharer = [&](int n) {
      return rule.tiled ? n * rule.key_heads + key_head : key_head * sharers + n;
    };
    const DeltaColumns head(rule, sharer(0), 0);
    const float* x = is_key ? head.key(token) : head.query(token);
    float* of_x = call.of_x + (x - rule.x);

    float squares = 0;
    float along = 0;
    for (int i = lane_index(); i < rule.key_size; i += warp_lanes) {
      float sum = 0;
      for (int n = 0; n < sharers; ++n) {
        sum += scaled_gradients(call, token, sharer(n))[(is_key ? rule.key_size : 0) + i];
      }
      of_x[i] = sum;
      squares += x[i] * x[i];
      along += x[i] * sum;
    }
    squares = warp_sum(squares);
    along = warp_sum(along) / (squares + rule.epsilon);
    const float scale = is_key ? head.key_scale(squares) : head.query_scale(squares);
    for (int i = lane_index(); i < rule.key_size; i += warp_lanes) {
      of_x[i] = scale * (of_x[i] - x[i] * along);
    }
  }
};

}  // namespace

void differentiate_delta_rule(const Queue& queue, const DeltaGradientCall& call) {
  const GatedDeltaCall& rule = call.forward;
  launch<DeltaWalkKernel>(queue, int64_t{rule.runs_at_once} * rule.value_heads, call);
  launch_warps<DeltaScalingKernel>(queue, int64_t{2} * rule.state.tokens * rule.key_heads, call);
}

}  // namespace sprat::gpu
