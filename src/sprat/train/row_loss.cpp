#include "sprat/train/row_loss.h"

#include <algorithm>

#include "sprat/api/losses.h"
#include "sprat/base/sizes.h"

namespace sprat::train {
namespace {

using Piece = std::span<const Row* const>;

// As few as fit, and about equal, since short products are the slow ones.
std::vector<Piece> pieces_of(Piece rows, int64_t most_tokens) {
  std::vector<Piece> pieces;
  for (int64_t left = input_tokens(rows); !rows.empty();) {
    const int64_t share = left / ceil_div(left, most_tokens);
    size_t count = 1;
    while (count < rows.size() && input_tokens(rows.first(count)) < share &&
           input_tokens(rows.first(count + 1)) <= most_tokens) {
      ++count;
    }
    left -= input_tokens(pieces.emplace_back(rows.first(count)));
    rows = rows.subspan(count);
  }
  return pieces;
}

// A step takes as long as its busiest rank, so each row, from the longest down, goes to the rank
// that has the fewest tokens.
RowList rows_dealt_to(Share share, RowList rows) {
  if (share.ranks == 1) return rows;
  std::ranges::stable_sort(rows, std::greater(), [](const Row* row) { return row->tokens.size(); });
  std::vector<size_t> loads(share.ranks);
  RowList own;
  for (const Row* row : rows) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += row->tokens.size();
    if (lightest - loads.begin() == share.rank) own.push_back(row);
  }
  return own;
}

Tensor loss_of_piece(const Decoder& decoder, Piece rows, int64_t divisor, bool recomputes) {
  std::vector<std::span<const Token>> inputs;
  std::vector<int32_t> targets;
  for (const Row* row : rows) {
    inputs.push_back(std::span(row->tokens).first(row->tokens.size() - 1));
    for (size_t i = 1; i < row->tokens.size(); ++i) {
      targets.push_back(row->learned[i] ? row->tokens[i] : -1);
    }
  }
  const DecoderSpec& spec = decoder.spec();
  const Batch batch = Batch::of_whole(inputs, spec.context).on(decoder.input_device());
  constexpr int64_t most_logits = 1 << 23;
  return nn::functional::chunked_cross_entropy(
      decoder.read_whole(batch, recomputes),
      [&](const Tensor& hidden) { return decoder.logits(hidden); }, Tensor::of(targets),
      {.divisor = divisor, .chunk_tokens = std::max<int64_t>(128, most_logits / spec.vocabulary)});
}

}  // namespace

RowList all_of(const std::vector<Row>& rows) {
  RowList list;
  list.reserve(rows.size());
  for (const Row& row : rows) list.push_back(&row);
  return list;
}

int64_t input_tokens(Piece rows) {
  int64_t count = 0;
  for (const Row* row : rows) count += std::ssize(row->tokens) - 1;
  return count;
}

int64_t piece_tokens(const Device& device) { return device.is_host() ? 256 : 2048; }

double loss_of_rows(const Decoder& decoder, const RowList& rows, bool recomputes, Share share) {
  int64_t learned = 0;
  for (const Row* row : rows) learned += std::ranges::count(row->learned, true);
  double total = 0;
  const RowList own = rows_dealt_to(share, rows);
  for (const Piece piece : pieces_of(own, piece_tokens(decoder.input_device()))) {
    const Tensor loss = loss_of_piece(decoder, piece, learned, recomputes);
    if (Tape* tape = Tape::active()) tape->backward(loss);
    total += element(loss.on(host()), 0);
  }
  return total;
}

int64_t saved_bytes_per_token(const StoredWeights& dry_run) {
  int64_t floats = 0;
  for (const StoredWeights::Request& request : dry_run.requests()) {
    if (request.held == nullptr || !request.name.starts_with("layers.")) continue;
    const int64_t stack = std::max<int64_t>(request.rows.stack, 1);
    const bool is_routed = request.name.find(".experts.") != std::string::npos;
    floats += (is_routed ? dry_run.spec().find_experts()->routing.chosen : stack) *
              (request.rows.count() / stack + request.whole.columns());
  }
  return floats * size_of(DType::f32);
}

}  // namespace sprat::train
