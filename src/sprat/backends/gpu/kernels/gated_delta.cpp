// A block takes one strip of one head through whole runs: those whose first token, modulo
// `runs_at_once`, is its own number.
#include "sprat/backends/gpu/kernels/delta_columns.h"
#include "sprat/backends/gpu/kernels/octets.h"
#include "sprat/backends/gpu/kernels/state_runs.h"

namespace sprat::gpu {
namespace {

// A block's strip, and the first token that it looks at.
class Strip : public DeltaColumns {
 public:
  SPRAT_DEVICE explicit Strip(const GatedDeltaCall& call)
      : DeltaColumns(call, block_index() / call.strips % call.value_heads,
                     block_index() % call.strips * delta_strip) {}

  SPRAT_DEVICE int first_token() const { return block_index() / call_.strips / call_.value_heads; }
};

// The state stays in registers. A team of lanes has two columns and each lane 16 rows of them, so a
// step needs no barrier. Tokens come in batches, of which each team prepares one for all.
template <int Team>
struct DeltaKernel : KernelDefaults {
  static constexpr int teams = delta_strip / 2;
  static constexpr int threads = teams * Team;
  static constexpr int rows = 2 * octet_size;
  static constexpr int values_each = delta_strip / Team;
  using State = float[rows][2];

  struct Step {
    // Lanes lie side by side, and so in different banks.
    Chunk query[rows / 4][Team];
    Chunk key[rows / 4][Team];
    float values[delta_strip];
    float* slot;
    float decay;
    float strength;
    bool closes;
  };
  struct Shared {
    Step steps[teams];
  };

  // A lane's part of a token, which is fetched while the batch before it is computed.
  struct Fetched {
    Octet<float> query[2];
    Octet<float> key[2];
    float values[values_each];
    float a;
    float b;
    int slot;
    bool closes;
  };

  SPRAT_DEVICE static int team() { return thread_index() / Team; }
  SPRAT_DEVICE static int member() { return thread_index() % Team; }
  SPRAT_DEVICE static int row_of(int i) {
    return (i / octet_size * Team + member()) * octet_size + i % octet_size;
  }

  SPRAT_DEVICE static Fetched fetch(const GatedDeltaCall& call, const Strip& strip, int first) {
    const int token = first + team();
    Fetched fetched = {.slot = no_slot};
    if (token >= call.state.tokens) return fetched;
    SPRAT_UNROLL
    for (int i = 0; i < 2; ++i) {
      const int row = row_of(i * octet_size);
      fetched.query[i] = load_octet(strip.query(token) + row, call.key_size - row);
      fetched.key[i] = load_octet(strip.key(token) + row, call.key_size - row);
    }
    SPRAT_UNROLL
    for (int i = 0; i < values_each; ++i) {
      const int column = i * Team + member();
      if (column < strip.columns()) fetched.values[i] = strip.values(token)[column];
    }
    fetched.a = strip.of_head(call.a, token);
    fetched.b = strip.of_head(call.b, token);
    fetched.slot = call.state.writes[token];
    fetched.closes = closes_run(call.state, token);
    return fetched;
  }

  SPRAT_DEVICE static float squares_of(const Octet<float> (&octets)[2]) {
    float squares = 0;
    SPRAT_UNROLL
    for (int i = 0; i < octet_size; ++i) {
      squares += octets[0][i] * octets[0][i] + octets[1][i] * octets[1][i];
    }
    return warp_sum<1, Team>(squares);
  }

  SPRAT_DEVICE static void prepare(const GatedDeltaCall& call, const Strip& strip,
                                   const Fetched& fetched, Step& step) {
    const auto put = [](Chunk(&target)[rows / 4][Team], const Octet<float>(&from)[2], float scale) {
      SPRAT_UNROLL
      for (int i = 0; i < rows; ++i) {
        target[i / 4][member()].words[i % 4] =
            bits_of(scale * from[i / octet_size][i % octet_size]);
      }
    };
    put(step.query, fetched.query, strip.query_scale(squares_of(fetched.query)));
    put(step.key, fetched.key, strip.key_scale(squares_of(fetched.key)));
    SPRAT_UNROLL
    for (int i = 0; i < values_each; ++i) step.values[i * Team + member()] = fetched.values[i];
    if (member() != 0) return;
    step.slot = state_in(call.state, fetched.slot, no_slot);
    step.decay = strip.decay(fetched.a);
    step.strength = sigmoid(fetched.b);
    step.closes = fetched.closes;
  }

  SPRAT_DEVICE static void unpack(const Chunk (&from)[rows / 4][Team], float (&values)[rows]) {
    SPRAT_UNROLL
    for (int i = 0; i < rows; i += 4) {
      const Chunk chunk = from[i / 4][member()];
      SPRAT_UNROLL
      for (int j = 0; j < 4; ++j) values[i + j] = float_of_bits(chunk.words[j]);
    }
  }

  // Four partial sums, since the next token waits for the whole.
  SPRAT_DEVICE static float dot(const State& state, int column, const float (&vector)[rows]) {
    float sums[4] = {};
    SPRAT_UNROLL
    for (int i = 0; i < rows; ++i) sums[i % 4] += state[i][column] * vector[i];
    return warp_sum<1, Team>((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  SPRAT_DEVICE static float advance(const Step& step, State& state) {
    float key[rows];
    float query[rows];
    unpack(step.key, key);
    unpack(step.query, query);
    float results[2];
    SPRAT_UNROLL
    for (int j = 0; j < 2; ++j) {
      const float recalled = step.decay * dot(state, j, key);
      const float change = step.strength * (step.values[2 * team() + j] - recalled);
      SPRAT_UNROLL
      for (int i = 0; i < rows; ++i) state[i][j] = step.decay * state[i][j] + key[i] * change;
      results[j] = dot(state, j, query);
    }
    return member() == 0 ? results[0] : results[1];
  }

  // Calls `visit(kept, offset)` for each of this lane's elements of a state.
  template <class Visit>
  SPRAT_DEVICE static void for_each_kept(const GatedDeltaCall& call, State& state, Visit visit) {
    SPRAT_UNROLL
    for (int i = 0; i < 2 * rows; ++i) {
      const int row = row_of(i / 2);
      if (row < call.key_size) visit(state[i / 2][i % 2], row * delta_strip + 2 * team() + i % 2);
    }
  }

  SPRAT_DEVICE static void follow_run(const GatedDeltaCall& call, const Strip& strip, int token,
                                      Shared& shared) {
    Fetched fetched = fetch(call, strip, token);
    State state = {};
    if (const float* slot = state_before(call.state, token)) {
      slot += strip.state_offset();
      for_each_kept(call, state, [&](float& kept, int at) { kept = slot[at]; });
    }
    const int column = 2 * team() + member();
    for (int last = teams; last == teams; token += teams) {
      barrier();
      prepare(call, strip, fetched, shared.steps[team()]);
      barrier();
      last = warp_min(shared.steps[lane_index() % teams].closes ? lane_index() % teams : teams);
      if (last == teams) fetched = fetch(call, strip, token + teams);
      for (int i = 0; i < lesser(last + 1, teams); ++i) {
        const float result = advance(shared.steps[i], state);
        if (member() < 2 && column < strip.columns()) strip.results(token + i)[column] = result;
        if (float* slot = shared.steps[i].slot) {
          slot += strip.state_offset();
          for_each_kept(call, state, [&](float& kept, int at) { slot[at] = kept; });
        }
      }
    }
  }

  SPRAT_DEVICE static void run(const GatedDeltaCall& call, Shared& shared) {
    const Strip strip(call);
    for (int token = strip.first_token(); token < call.state.tokens; token += call.runs_at_once) {
      if (opens_run(call.state, token)) follow_run(call, strip, token, shared);
    }
  }
};

// For keys of any length: a thread has one column of the state, in scratch.
struct LongDeltaKernel : KernelDefaults {
  static constexpr int threads = delta_strip;

  SPRAT_DEVICE static void advance(const GatedDeltaCall& call, const Strip& strip, int token,
                                   float* column) {
    const float* query = strip.query(token);
    const float* key = strip.key(token);
    float query_squares = 0;
    float key_squares = 0;
    float recalled = 0;
    for (int64_t i = 0; i < call.key_size; ++i) {
      query_squares += query[i] * query[i];
      key_squares += key[i] * key[i];
      recalled += column[i * delta_strip] * key[i];
    }
    const bool exists = thread_index() < strip.columns();
    const float value = exists ? strip.values(token)[thread_index()] : 0;
    const float decay = strip.decay(strip.of_head(call.a, token));
    const float scale = strip.key_scale(key_squares);
    const float change = sigmoid(strip.of_head(call.b, token)) * (value - decay * scale * recalled);
    float* slot = state_after(call.state, token);
    float result = 0;
    for (int64_t i = 0; i < call.key_size; ++i) {
      const float updated = decay * column[i * delta_strip] + key[i] * scale * change;
      column[i * delta_strip] = updated;
      if (slot != nullptr) slot[strip.state_offset() + i * delta_strip + thread_index()] = updated;
      result += updated * query[i];
    }
    if (exists) strip.results(token)[thread_index()] = result * strip.query_scale(query_squares);
  }

  SPRAT_DEVICE static void run(const GatedDeltaCall& call, Shared&) {
    const Strip strip(call);
    const int64_t offset = strip.state_offset() + thread_index();
    float* column = call.scratch + strip.first_token() * call.state.state_size + offset;
    for (int first = strip.first_token(); first < call.state.tokens; first += call.runs_at_once) {
      if (!opens_run(call.state, first)) continue;
      const float* slot = state_before(call.state, first);
      for (int64_t i = 0; i < call.key_size; ++i) {
        column[i * delta_strip] = slot != nullptr ? slot[offset + i * delta_strip] : 0;
      }
      int token = first;
      do {
        advance(call, strip, token, column);
      } while (!closes_run(call.state, token++));
    }
  }
};

}  // namespace

void apply_delta_rule(const Queue& queue, const GatedDeltaCall& call) {
  constexpr int longest = GatedDeltaCall::longest_kept_key;
  constexpr int team = longest / (2 * octet_size);
  const int64_t blocks = int64_t{call.runs_at_once} * call.value_heads * call.strips;
  if (call.key_size <= longest / 2) return launch<DeltaKernel<team / 2>>(queue, blocks, call);
  if (call.key_size <= longest) return launch<DeltaKernel<team>>(queue, blocks, call);
  launch<LongDeltaKernel>(queue, blocks, call);
}

}  // namespace sprat::gpu
