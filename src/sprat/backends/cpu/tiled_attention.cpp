// PagedAttention by spans. All the query heads that share a cache head go together, so each key
// is read once for them. A prompt has enough such blocks to occupy the threads; in decoding, the
// spans of a block are shared out as well. Either way they are merged in order.
#include <algorithm>
#include <cmath>

#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/attention.h"

namespace sprat::cpu {
namespace {

using Attend = ops::PagedAttention;

// One cache head, and consecutive tokens of one sequence. Its rows are [token][head of group].
struct QueryBlock {
  int64_t head;
  int64_t first_token;
  int64_t tokens;
  int64_t first_position;
  int64_t first_span;  // the window hides those before it

  int64_t end_span() const { return ceil_div(first_position + tokens, span_positions); }
  // Tokens that lie before a span see nothing of it.
  int64_t tokens_before(int64_t span) const {
    return std::max<int64_t>(0, span * span_positions - first_position);
  }
};

class Attention {
 public:
  Attention(const FloatKernels& kernels, const Attend& op, Inputs in, const Tensor& out)
      : kernels_(kernels),
        op_(op),
        in_(in),
        out_(out),
        queries_(in[Attend::queries].data<float>()),
        size_(op.layout.head_size),
        stride_(op.layout.value_stride()),
        group_(in[Attend::queries].shape()[1] / size_ / op.layout.heads) {
    find_blocks();
    if (op.layout.type == CacheType::tq4) rotate_queries();
  }

  void run() const {
    if (std::ssize(blocks_) >= 4 * thread_count()) {
      parallel_for(std::ssize(blocks_), [&](int64_t index) { run_block(blocks_[index]); });
    } else {
      run_spans_apart();
    }
  }

 private:
  static constexpr int64_t block_rows = 48;

  void find_blocks() {
    const auto* positions = in_[Attend::positions].data<int32_t>();
    const auto* sequences = in_[Attend::sequences].data<int32_t>();
    const int64_t most = std::max<int64_t>(1, block_rows / group_);
    for (int64_t head = 0; head < op_.layout.heads; ++head) {
      for (int64_t token = 0; token < out_.shape()[0]; ++token) {
        if (token > 0 && blocks_.back().tokens < most && sequences[token] == sequences[token - 1] &&
            positions[token] == int64_t{positions[token - 1]} + 1) {
          ++blocks_.back().tokens;
        } else {
          Attend::page_of(in_, token, positions[token]);
          const int64_t first_seen = op_.scoring.first_seen(positions[token]);
          blocks_.push_back({head, token, 1, positions[token], first_seen / span_positions});
        }
        most_rows_ = std::max(most_rows_, blocks_.back().tokens * group_);
      }
    }
  }

  void rotate_queries() {
    const int64_t rows = in_[Attend::queries].shape().count() / size_;
    rotated_queries_ = Scratch<float>(rows * size_);
    parallel_ranges(rows, 256, [&](int64_t first, int64_t end) {
      for (int64_t at = first * size_; at < end * size_; at += size_) {
        std::copy_n(queries_ + at, size_, rotated_queries_.get() + at);
        op_.layout.rotate_key(rotated_queries_.get() + at);
      }
    });
    queries_ = rotated_queries_.get();
  }

  // Partial results lie in scratch memory, each on cache lines of its own.
  int64_t partial_floats() const { return most_rows_ * stride_ + round_up(2 * most_rows_, 16); }

  PartialAttention partial_at(float* memory, int64_t first_row) const {
    float* scalars = memory + most_rows_ * stride_ + first_row;
    return {
        .largest = scalars, .total = scalars + most_rows_, .values = memory + first_row * stride_};
  }

  // Counted over all tokens' query heads.
  int64_t first_head_of(const QueryBlock& block, int64_t token) const {
    return ((block.first_token + token) * op_.layout.heads + block.head) * group_;
  }

  void attend(const QueryBlock& block, int64_t index, float* result) const {
    const int64_t skipped = block.tokens_before(index);
    const int64_t rows = (block.tokens - skipped) * group_;
    const int64_t start = index * span_positions;
    const int64_t page_floats = (size_ + stride_) * page_positions;
    const Scratch<float> scratch(rows * (span_positions + size_ + 2) + page_floats);
    float* widened = scratch.get() + rows * span_positions;
    float* queries = widened + page_floats;
    auto* visible = reinterpret_cast<int32_t*>(queries + rows * size_);
    int32_t* hidden = visible + rows;
    for (int64_t token = skipped; token < block.tokens; ++token) {
      const int64_t row = (token - skipped) * group_;
      const int64_t position = block.first_position + token;
      const auto in_span = [&](int64_t at) {
        return std::clamp<int64_t>(at - start, 0, span_positions);
      };
      std::fill_n(hidden + row, group_, in_span(op_.scoring.first_seen(position)));
      std::fill_n(visible + row, group_, in_span(position + 1));
      const float* source = queries_ + first_head_of(block, token) * size_;
      kernels_.scaled_sum(source, nullptr, op_.scoring.scale, group_ * size_,
                          queries + row * size_);
    }

    const float* slopes = in_[Attend::slopes].data<float>();
    AttentionSpan span = {.queries = queries,
                          .hidden = hidden,
                          .visible = visible,
                          .rows = rows,
                          .head_size = size_,
                          .latent_size = op_.layout.latent_size,
                          .cap = op_.scoring.cap,
                          .slopes = slopes != nullptr ? slopes + block.head * group_ : nullptr,
                          .group = group_,
                          .first_position = block.first_position + skipped - start,
                          .value_stride = stride_,
                          .scores = scratch.get(),
                          .widened = widened};
    const KvLayout& layout = op_.layout;
    for (int64_t i = hidden[0] / page_positions; i * page_positions < visible[rows - 1]; ++i) {
      const int64_t page = Attend::page_of(in_, block.first_token, start + i * page_positions);
      span.pages[i] = in_[Attend::cache].data<std::byte>() +
                      layout.head_start(page, block.head) * size_of(layout.stored());
    }
    const auto kernel = layout.type == CacheType::f16    ? kernels_.attend_f16
                        : layout.type == CacheType::q8_0 ? kernels_.attend_i8
                        : layout.type == CacheType::tq4  ? kernels_.attend_tq4
                                                         : kernels_.attend_f32;
    kernel(span, partial_at(result, skipped * group_));
  }

  void merge(const QueryBlock& block, int64_t span, float* into, float* next) const {
    const int64_t first_row = block.tokens_before(span) * group_;
    kernels_.merge(partial_at(into, first_row), partial_at(next, first_row),
                   block.tokens * group_ - first_row, stride_);
  }

  void finish(const QueryBlock& block, float* merged) const {
    const PartialAttention result = partial_at(merged, 0);
    for (int64_t row = 0; row < block.tokens * group_; ++row) {
      float total = result.total[row];
      if (const float* sinks = in_[Attend::sinks].data<float>()) {
        total += std::exp(sinks[block.head * group_ + row % group_] - result.largest[row]);
      }
      const int64_t width = op_.layout.value_size();
      const int64_t head = first_head_of(block, row / group_) + row % group_;
      float* target = out_.data<float>() + head * width;
      kernels_.scaled_sum(result.values + row * stride_, nullptr, 1 / total, width, target);
      if (op_.layout.type == CacheType::tq4) op_.layout.restore_value(target);
    }
  }

  void run_block(const QueryBlock& block) const {
    const Scratch<float> partials(2 * partial_floats());
    float* merged = partials.get();
    float* next = merged + partial_floats();
    attend(block, block.first_span, merged);
    for (int64_t span = block.first_span + 1; span < block.end_span(); ++span) {
      attend(block, span, next);
      merge(block, span, merged, next);
    }
    finish(block, merged);
  }

  void run_spans_apart() const {
    std::vector<std::pair<const QueryBlock*, int64_t>> spans;
    for (const QueryBlock& block : blocks_) {
      for (int64_t span = block.first_span; span < block.end_span(); ++span) {
        spans.emplace_back(&block, span);
      }
    }
    const Scratch<float> partials(std::ssize(spans) * partial_floats());
    parallel_for(std::ssize(spans), [&](int64_t i) {
      attend(*spans[i].first, spans[i].second, partials.get() + i * partial_floats());
    });

    float* merged = partials.get();
    for (const QueryBlock& block : blocks_) {
      float* next = merged + partial_floats();
      for (int64_t span = block.first_span + 1; span < block.end_span(); ++span) {
        merge(block, span, merged, next);
        next += partial_floats();
      }
      finish(block, merged);
      merged = next;
    }
  }

  const FloatKernels& kernels_;
  const Attend& op_;
  Inputs in_;
  const Tensor& out_;
  const float* queries_;
  Scratch<float> rotated_queries_;
  int64_t size_;
  int64_t stride_;
  int64_t group_;
  int64_t most_rows_ = 0;
  std::vector<QueryBlock> blocks_;
};

}  // namespace

Algorithm tiled_attention(const InstructionSet& set) {
  const auto run = [kernels = set.floats](const Attend& op, Inputs in, Outputs out) {
    Attention(*kernels, op, in, out[0]).run();
  };
  return make_algorithm<Attend>("tiled", numerics_of(set), run);
}

}  // namespace sprat::cpu
