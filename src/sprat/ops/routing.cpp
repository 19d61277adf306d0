#include "sprat/ops/routing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sprat/base/error.h"
#include "sprat/ops/activation.h"
#include "sprat/ops/route_backward.h"

namespace sprat::ops {
namespace {

std::vector<double> scores_of(std::span<const float> logits, RoutingRule::Scores kind) {
  std::vector<double> scores(logits.begin(), logits.end());
  if (kind == RoutingRule::Scores::sigmoid) {
    for (double& score : scores) score = activate(Activation::sigmoid, score);
    return scores;
  }
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  for (double& score : scores) score /= total;
  return scores;
}

std::vector<int32_t> best_of(std::span<const double> values, int64_t count) {
  std::vector<int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int32_t i) {
    return std::pair(std::isnan(values[i]) ? -INFINITY : -values[i], i);  // a NaN must be seen
  };
  std::ranges::partial_sort(order, order.begin() + count, {}, rank);
  order.resize(count);
  return order;
}

void exclude_weak_groups(std::vector<double>& merits, const RoutingRule& rule) {
  const int64_t size = std::ssize(merits) / rule.groups;
  std::vector<double> worths(rule.groups);
  for (int64_t group = 0; group < rule.groups; ++group) {
    const auto members = std::span(merits).subspan(group * size, size);
    for (const int32_t i : best_of(members, rule.group_leaders)) worths[group] += members[i];
  }
  const std::vector<int32_t> order = best_of(worths, rule.groups);
  for (const int32_t group : std::span(order).subspan(rule.kept_groups)) {
    std::fill_n(merits.begin() + group * size, size, -INFINITY);
  }
}

}  // namespace

bool RoutingRule::fits(int64_t experts) const {
  return groups > 0 && experts % groups == 0 && kept_groups > 0 && kept_groups <= groups &&
         group_leaders > 0 && group_leaders <= experts / groups && chosen > 0 &&
         chosen <= experts / groups * kept_groups;
}

std::vector<TensorType> Route::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_tensor(in[logits], "logits", DType::f32, {any, any});
  if (in[bias].present()) expect_tensor(in[bias], "bias", DType::f32, {shape[1]});
  if (in[expert_scales].present()) {
    expect_tensor(in[expert_scales], "expert_scales", DType::f32, {shape[1]});
  }
  if (!rule.fits(shape[1])) {
    fail(Fault::argument, "{}: cannot choose {} of {} experts from {} of {} groups", id,
         rule.chosen, shape[1], rule.kept_groups, rule.groups);
  }
  return {{DType::i32, {shape[0], rule.chosen}}, {DType::f32, {shape[0], rule.chosen}}};
}

void Route::reference(Inputs in, Outputs out) const {
  const auto count = static_cast<size_t>(in[logits].shape()[1]);
  for (int64_t token = 0; token < in[logits].shape()[0]; ++token) {
    const auto scores = scores_of({in[logits].data<float>() + token * count, count}, rule.scores);
    std::vector<double> merits = scores;
    for (size_t i = 0; in[bias].present() && i < count; ++i) merits[i] += in[bias].data<float>()[i];
    if (rule.kept_groups < rule.groups) exclude_weak_groups(merits, rule);

    const std::vector<int32_t> chosen = best_of(merits, rule.chosen);
    double total = rule.epsilon;
    for (const int32_t expert : chosen) total += scores[expert];
    for (int64_t at = token * rule.chosen; const int32_t expert : chosen) {
      const double own = in[expert_scales].present() ? in[expert_scales].data<float>()[expert] : 1;
      out[0].data<int32_t>()[at] = expert;
      out[1].data<float>()[at++] =
          static_cast<float>(scores[expert] / (rule.normalised ? total : 1) * rule.scale * own);
    }
  }
}

std::vector<TensorType> RouteBackward::infer(Inputs in) const {
  expect_count(in, input_count);
  const Operand forward[] = {in[logits], {}, in[expert_scales]};
  const Shape choices = Route(rule).infer(forward)[0].shape;
  expect_tensor(in[experts], "experts", DType::i32, {choices[0], choices[1]});
  expect_tensor(in[gradient], "the gradient", DType::f32, {choices[0], choices[1]});
  return {{DType::f32, in[logits].shape()}};
}

void RouteBackward::reference(Inputs in, Outputs out) const {
  const auto count = static_cast<size_t>(in[logits].shape()[1]);
  for (int64_t token = 0; token < in[logits].shape()[0]; ++token) {
    const auto scores = scores_of({in[logits].data<float>() + token * count, count}, rule.scores);
    const std::span chosen(in[experts].data<int32_t>() + token * rule.chosen, rule.chosen);
    std::vector<double> pulls(count);  // the gradients of the scores
    double total = rule.epsilon;
    for (int64_t at = token * rule.chosen; const int32_t expert : chosen) {
      total += scores[checked_index(expert, std::ssize(scores), "expert")];
      const double own = in[expert_scales].present() ? in[expert_scales].data<float>()[expert] : 1;
      pulls[expert] += own * rule.scale * in[gradient].data<float>()[at++];
    }
    const auto along_scores = [&] {
      return std::inner_product(pulls.begin(), pulls.end(), scores.begin(), 0.0);
    };
    if (rule.normalised) {
      const double mean = along_scores() / total;
      for (const int32_t expert : chosen) pulls[expert] = (pulls[expert] - mean) / total;
    }
    const double mean = along_scores();
    const bool apart = rule.scores == RoutingRule::Scores::sigmoid;
    for (size_t i = 0; i < count; ++i) {
      out[0].data<float>()[token * count + i] =
          static_cast<float>(scores[i] * (pulls[i] - (apart ? pulls[i] * scores[i] : mean)));
    }
  }
}

std::vector<TensorType> Permute::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_floats(in[x], "x", {any, any});
  const Shape& choices = expect_tensor(in[experts], "experts", DType::i32, {shape[0], any});
  if (choices.count() > INT32_MAX) fail(Fault::argument, "{}: {} is too many", id, choices.text());
  return {{in[x].tensor().type(), shape.with_rows(choices.count())},
          {DType::i32, {expert_count + 1}},
          {DType::i32, choices}};
}

void Permute::sort(Inputs in, Outputs out) const {
  const std::span choices(in[experts].data<int32_t>(), in[experts].shape().count());
  std::vector<int32_t> next(expert_count + 1);
  for (const int32_t expert : choices) ++next[checked_index(expert, expert_count, "expert") + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::ranges::copy(next, out[starts].data<int32_t>());
  std::ranges::transform(choices, out[places].data<int32_t>(),
                         [&](int32_t expert) { return next[expert]++; });
}

void Permute::reference(Inputs in, Outputs out) const {
  sort(in, out);
  const int64_t bytes = in[x].shape()[1] * size_of(out[rows].type());
  for (int64_t i = 0; i < out[rows].shape()[0]; ++i) {
    std::copy_n(in[x].data<std::byte>() + i / in[experts].shape()[1] * bytes, bytes,
                out[rows].data<std::byte>() + out[places].data<int32_t>()[i] * bytes);
  }
}

std::vector<TensorType> Unpermute::infer(Inputs in) const {
  expect_count(in, input_count);
  const Shape& shape = expect_floats(in[rows], "rows", {any, any});
  const Shape& choices = expect_tensor(in[places], "places", DType::i32, {any, any});
  expect_tensor(in[weights], "weights", DType::f32, {choices[0], choices[1]});
  return {{in[rows].tensor().type(), shape.with_rows(choices[0])}};
}

void Unpermute::reference(Inputs in, Outputs out) const {
  const int64_t width = in[rows].shape()[1];
  const int64_t each = in[places].shape()[1];
  for (int64_t token = 0; token < out[0].shape()[0]; ++token) {
    std::vector<double> sums(width);
    for (int64_t j = token * each; j < (token + 1) * each; ++j) {
      const int32_t place = in[places].data<int32_t>()[j];
      if (place < 0) continue;
      checked_index(place, in[rows].shape()[0], "row");
      for (int64_t i = 0; i < width; ++i) {
        sums[i] += in[weights].data<float>()[j] * element(in[rows].tensor(), {place, i});
      }
    }
    for (int64_t i = 0; i < width; ++i) set_element(out[0], {token, i}, sums[i]);
  }
}

}  // namespace sprat::ops
