#include "sprat/ops/flash_attention.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::ops {
namespace {

// One query of one head, and the scores that it gives to the keys of its sequence.
struct ScoredQuery {
  struct Key {
    int64_t row;  // of k and v, seen as [batch * keys * key_heads, size]
    double score;
    double slope;  // of the score, by the product of the query and the key
  };

  int64_t row;  // of q, likewise
  std::vector<Key> keys;
};

double dot_rows(const std::vector<double>& a, int64_t a_row, const std::vector<double>& b,
                int64_t b_row, int64_t size) {
  double sum = 0;
  for (int64_t i = 0; i < size; ++i) sum += a[a_row * size + i] * b[b_row * size + i];
  return sum;
}

void add_row(std::vector<double>& to, int64_t to_row, double weight,
             const std::vector<double>& from, int64_t from_row, int64_t size) {
  for (int64_t i = 0; i < size; ++i) to[to_row * size + i] += weight * from[from_row * size + i];
}

// Hidden keys are left out.
void for_each_query(const DenseAttention& op, Inputs in,
                    FunctionRef<void(const ScoredQuery&)> visit) {
  using Op = DenseAttention;
  const Shape& q_shape = in[Op::q].shape();
  const Shape& k_shape = in[Op::k].shape();
  const std::vector<double> q = elements_of(in[Op::q].tensor());
  const std::vector<double> k = elements_of(in[Op::k].tensor());
  const std::vector<Op::Sequence> sequences = Op::sequences(in);
  const std::vector<int64_t> key_heads = Op::key_heads(in);
  const Tensor mask =
      in[Op::mask].present()
          ? in[Op::mask].tensor().expanded({q_shape[0], q_shape[2], q_shape[1], k_shape[1]})
          : Tensor();

  for (int64_t row = 0; row < q_shape[0] * q_shape[1] * q_shape[2]; ++row) {
    const int64_t head = row % q_shape[2];
    const int64_t query = row / q_shape[2] % q_shape[1];
    const int64_t item = row / q_shape[2] / q_shape[1];
    const Op::Sequence& sequence =
        *std::ranges::upper_bound(sequences, query, {}, &Op::Sequence::query_end);
    ScoredQuery scored = {row};
    const int64_t first = std::max(sequence.first, op.scoring.first_seen(query));
    for (int64_t key = first; key < sequence.key_end; ++key) {
      const double addend = mask.defined() ? element(mask, {item, head, query, key}) : 0;
      if ((op.causal && key > query) || addend <= lowest_value(mask.type())) continue;
      const int64_t key_row = (item * k_shape[1] + key) * k_shape[2] + key_heads[head];
      const auto [scale, cap, window] = op.scoring;
      const double plain = scale * dot_rows(q, row, k, key_row, q_shape[3]);
      const double bent = cap != 0 ? std::tanh(plain / cap) : 0;
      scored.keys.push_back(
          {key_row, (cap != 0 ? cap * bent : plain) + addend, scale * (1 - bent * bent)});
    }
    visit(scored);
  }
}

}  // namespace

std::vector<DenseAttention::Sequence> DenseAttention::sequences(Inputs in) {
  const int64_t length = in[q].shape()[1];
  if (!in[starts].present()) return {{0, length, in[k].shape()[1]}};
  const std::vector<double> marks = elements_of(in[starts].tensor());
  if (marks.empty() || marks.front() != 0 || marks.back() != static_cast<double>(length) ||
      !std::ranges::is_sorted(marks)) {
    fail(Fault::argument, "attention: starts should rise from 0 to {}", length);
  }
  std::vector<Sequence> all;
  for (size_t i = 1; i < marks.size(); ++i) {
    const auto end = static_cast<int64_t>(marks[i]);
    all.push_back({static_cast<int64_t>(marks[i - 1]), end, end});
  }
  return all;
}

std::vector<int64_t> DenseAttention::key_heads(Inputs in) {
  const int64_t count = in[k].shape()[2];
  std::vector<int64_t> all(in[q].shape()[2]);
  for (int64_t head = 0; head < std::ssize(all); ++head) {
    all[head] = in[head_map].present() ? static_cast<int64_t>(element(in[head_map].tensor(), head))
                                       : head / (std::ssize(all) / count);
    checked_index(all[head], count, "key head");
  }
  return all;
}

Shape DenseAttention::result_shape(Inputs in) const {
  const Shape& queries = expect_floats(in[q], "q", {any, any, any, any});
  const Shape& keys = expect_floats(in[k], "k", {any, any, any, any});
  const Shape& values = expect_floats(in[v], "v", {any, any, any, any});
  const auto expect_same = [&](std::string_view what, int64_t one, int64_t other) {
    if (one != other) fail(Fault::argument, "{}: {} differ: {} and {}", name(), what, one, other);
  };
  expect_same("the batches of q and k", queries[0], keys[0]);
  expect_same("the batches of k and v", keys[0], values[0]);
  expect_same("the lengths of k and v", keys[1], values[1]);
  expect_same("the numbers of heads in k and v", keys[2], values[2]);
  expect_same("the head sizes of q and k", queries[3], keys[3]);
  expect_broadcast(in[mask], "mask", {queries[0], queries[2], queries[1], keys[1]});
  if (scoring.window < 0) fail(Fault::argument, "{}: a window cannot be negative", name());
  if (in[starts].present()) {
    expect_tensor(in[starts], "starts", DType::i32, {any});
    expect_same("with starts given, the lengths of q and k", queries[1], keys[1]);
  }
  if (in[head_map].present()) {
    expect_tensor(in[head_map], "head_map", DType::i32, {queries[2]});
  } else if (keys[2] == 0 || queries[2] % keys[2] != 0) {
    fail(Fault::argument, "{}: {} heads cannot share {} key heads evenly", name(), queries[2],
         keys[2]);
  }
  return queries.with_size(3, values[3]);
}

std::vector<TensorType> FlashAttention::infer(Inputs in) const {
  expect_count(in, shared_inputs);
  const Shape shape = result_shape(in);
  return {{in[q].tensor().type(), shape}, {DType::f32, {shape[0], shape[1], shape[2]}}};
}

void FlashAttention::reference(Inputs in, Outputs out) const {
  const std::vector<double> values = elements_of(in[v].tensor());
  std::vector<double> sums(out[0].shape().count());
  for_each_query(*this, in, [&](const ScoredQuery& query) {
    double largest = -HUGE_VAL;
    double total = 0;
    for (const auto& key : query.keys) largest = std::max(largest, key.score);
    for (const auto& key : query.keys) total += std::exp(key.score - largest);
    for (const auto& [row, score, slope] : query.keys) {
      add_row(sums, query.row, std::exp(score - largest) / total, values, row, in[v].shape()[3]);
    }
    set_element(out[1], query.row, largest + std::log(total));
  });
  set_elements(out[0], sums);
}

std::vector<TensorType> FlashAttentionBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape shape = result_shape(in);
  expect_floats(in[result], "the result", {shape[0], shape[1], shape[2], shape[3]});
  expect_tensor(in[log_sum_exp], "log_sum_exp", DType::f32, {shape[0], shape[1], shape[2]});
  expect_floats(in[result_gradient], "the gradient", {shape[0], shape[1], shape[2], shape[3]});
  std::vector<TensorType> types;
  for (const Input input : {q, k, v})
    types.push_back({in[input].tensor().type(), in[input].shape()});
  return types;
}

void FlashAttentionBackward::reference(Inputs in, Outputs out) const {
  const auto all = [&](int input) { return elements_of(in[input].tensor()); };
  const std::vector<double> inputs[] = {all(q), all(k), all(v)};
  const std::vector<double> output = all(result);
  const std::vector<double> upstream = all(result_gradient);
  std::vector<double> gradients[3];
  for (const Input input : {q, k, v}) gradients[input].resize(inputs[input].size());

  const int64_t size = in[q].shape()[3];
  const int64_t value_size = in[v].shape()[3];
  for_each_query(*this, in, [&](const ScoredQuery& query) {
    const double mean = dot_rows(upstream, query.row, output, query.row, value_size);
    for (const auto& [row, score, slope] : query.keys) {
      const double weight = std::exp(score - element(in[log_sum_exp].tensor(), query.row));
      const double of_weight = dot_rows(upstream, query.row, inputs[v], row, value_size);
      const double of_product = slope * weight * (of_weight - mean);
      add_row(gradients[q], query.row, of_product, inputs[k], row, size);
      add_row(gradients[k], row, of_product, inputs[q], query.row, size);
      add_row(gradients[v], row, weight, upstream, query.row, value_size);
    }
  });
  for (const Input input : {q, k, v}) set_elements(out[input], gradients[input]);
}

}  // namespace sprat::ops
