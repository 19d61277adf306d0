#include "sprat/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"

namespace sprat::ops {
namespace {

void expect_whole_groups(const Operator& op, const KvLayout& layout, const Shape& queries) {
  const int64_t kv_width = layout.heads * layout.head_size;
  if (kv_width <= 0 || layout.latent_size > layout.head_size || queries[1] == 0 ||
      queries[1] % kv_width != 0) {
    fail(Fault::argument, "{}: queries {} do not fit a cache of {} {} heads of size {}", op.name(),
         queries.text(), layout.heads, name_of(layout.type), layout.head_size);
  }
}

float rotated(const float* head, int64_t i, const float* rotation, int64_t pairs) {
  if (i >= 2 * pairs) return head[i];
  const double cosine = rotation[i % pairs];
  const double sine = rotation[pairs + i % pairs];
  const double partner = i < pairs ? -head[i + pairs] : head[i - pairs];
  return static_cast<float>(head[i] * cosine + partner * sine);
}

}  // namespace

std::vector<TensorType> RotateAndStore::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[queries], "queries", DType::f32, {any, any});
  expect_whole_groups(*this, layout, shape);
  if (in[keys].present()) {
    const int64_t width = layout.heads * layout.head_size;
    expect_tensor(in[keys], "keys", DType::f32, {shape[0], width});
    if (!layout.latent()) expect_tensor(in[values], "values", DType::f32, {shape[0], width});
    expect_tensor(in[slots], "slots", DType::i32, {shape[0]});
  }
  expect_tensor(in[cache], "cache", layout.stored(), {any, layout.page_elements()});
  if (in[rotations].present()) {
    const int64_t pairs =
        expect_tensor(in[rotations], "rotations", DType::f32, {shape[0], 2, any})[2];
    if (2 * pairs > layout.head_size) {
      fail(Fault::argument, "{}: a head of size {} has no {} pairs", id, layout.head_size, pairs);
    }
  }
  return {{DType::f32, shape}};
}

void RotateAndStore::reference(Inputs in, Outputs out) const {
  const int64_t size = layout.head_size;
  const int64_t width = in[queries].shape()[1];
  const int64_t pairs = in[rotations].present() ? in[rotations].shape()[2] : 0;
  const Tensor& pages = in[cache].tensor();
  for (int64_t token = 0; token < in[queries].shape()[0]; ++token) {
    const float* rotation = in[rotations].data<float>() + token * 2 * pairs;
    for (int64_t start = token * width; start < (token + 1) * width; start += size) {
      for (int64_t i = 0; i < size; ++i) {
        out[0].data<float>()[start + i] =
            rotated(in[queries].data<float>() + start, i, rotation, pairs);
      }
    }
    if (!in[keys].present()) continue;

    const int64_t slot =
        checked_index(in[slots].data<int32_t>()[token], pages.shape()[0] * page_positions, "slot");
    for (int64_t head = 0; head < layout.heads; ++head) {
      const int64_t start = (token * layout.heads + head) * size;
      const float* key = in[keys].data<float>() + start;
      const float* value = layout.latent() ? nullptr : in[values].data<float>() + start;
      std::vector<float> turned(size);
      for (int64_t i = 0; i < size; ++i) turned[i] = rotated(key, i, rotation, pairs);
      layout.write(pages, slot, head, turned.data(), value);
    }
  }
}

std::vector<TensorType> PagedAttention::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[queries], "queries", DType::f32, {any, any});
  expect_whole_groups(*this, layout, shape);
  expect_tensor(in[positions], "positions", DType::i32, {shape[0]});
  expect_tensor(in[sequences], "sequences", DType::i32, {shape[0]});
  expect_tensor(in[page_table], "page_table", DType::i32, {any, any});
  expect_tensor(in[cache], "cache", layout.stored(), {any, layout.page_elements()});
  const int64_t heads = shape[1] / layout.head_size;
  if (in[sinks].present()) expect_tensor(in[sinks], "sinks", DType::f32, {heads});
  if (in[slopes].present()) expect_tensor(in[slopes], "slopes", DType::f32, {heads});
  if (scoring.window < 0) fail(Fault::argument, "{}: a window cannot be negative", id);
  return {{DType::f32, {shape[0], heads * layout.value_size()}}};
}

int64_t PagedAttention::page_of(Inputs in, int64_t token, int64_t position) {
  const Shape& table = in[page_table].shape();
  const int64_t row = checked_index(in[sequences].data<int32_t>()[token], table[0], "sequence");
  checked_index(position, table[1] * page_positions, "position");
  const int32_t page = in[page_table].data<int32_t>()[row * table[1] + position / page_positions];
  return checked_index(page, in[cache].shape()[0], "page");
}

void PagedAttention::reference(Inputs in, Outputs out) const {
  const int64_t size = layout.head_size;
  const int64_t width = layout.value_size();
  const int64_t heads = in[queries].shape()[1] / size;
  for (int64_t row = 0; row < in[queries].shape()[0] * heads; ++row) {
    const int64_t token = row / heads;
    const int64_t head = row % heads / (heads / layout.heads);
    const int64_t last = in[positions].data<int32_t>()[token];
    page_of(in, token, last);
    const double slope = in[slopes].present() ? in[slopes].data<float>()[row % heads] : 0;

    std::vector<double> weights;
    std::vector<std::vector<float>> values;
    for (int64_t at = scoring.first_seen(last); at <= last; ++at) {
      const int64_t slot = page_of(in, token, at) * page_positions + at % page_positions;
      std::vector<float> key(size);
      layout.read(in[cache].tensor(), slot, head, key.data(), values.emplace_back(width).data());
      double score = 0;
      for (int64_t i = 0; i < size; ++i) {
        score += double{key[i]} * in[queries].data<float>()[row * size + i] * scoring.scale;
      }
      if (scoring.cap != 0) score = scoring.cap * std::tanh(score / scoring.cap);
      weights.push_back(score - slope * static_cast<double>(last - at));
    }
    if (in[sinks].present()) weights.push_back(in[sinks].data<float>()[row % heads]);
    const double largest = std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);

    for (int64_t i = 0; i < width; ++i) {
      double sum = 0;
      for (size_t at = 0; at < values.size(); ++at) sum += weights[at] * values[at][i];
      out[0].data<float>()[row * width + i] = static_cast<float>(sum / total);
    }
  }
}

}  // namespace sprat::ops
