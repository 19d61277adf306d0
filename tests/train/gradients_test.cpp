// Walks the examples of every operator that has a gradient, and checks that gradient by finite
// differences. A new gradient needs no test of its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "sprat/backends/builtins.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/gradients/rule.h"
#include "sprat/ops/trials/outcome.h"
#include "support/differentiable.h"

namespace sprat {
namespace {

using Values = std::vector<double>;

double dot(const Values& a, const Values& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

double root_mean_square(const Values& values) {
  return std::sqrt(dot(values, values) / std::max<double>(1, values.size()));
}

// An example whose inputs are f32 views of memory of their own, with the strides that they had.
class Trial {
 public:
  explicit Trial(const Example& example)
      : example_(example), rule_(*gradient_rule(example.op->name())) {
    for (size_t i = 0; i < example.inputs.size(); ++i) {
      auto* input = std::get_if<Tensor>(&example_.inputs[i]);
      if (input == nullptr || !input->defined() || !is_float(input->type())) continue;
      if (input->shape().count() == 0) {
        *input = Tensor(DType::f32, input->shape());
      } else if (example.op->writes(i)) {
        *input = ops::dense(*input);
      } else if (std::ranges::count(rule_.closed_inputs, i) == 0) {
        memories_.push_back(move_to_f32(*input));
      }
    }
  }

  // Finite differences need results of 32 bits.
  bool usable() const {
    const auto narrow = [](const TensorType& out) { return size_of(out.type) < 4; };
    return std::ranges::none_of(example_.op->infer(example_.operands()), narrow);
  }

  const Tensors& memories() const { return memories_; }

  Values expected() const {
    Outcome outcome = run_example(nullptr, example_);
    return joined(open(std::move(outcome.outputs), outcome.written_inputs));
  }

  // With `memory` moved by step * direction.
  Values results(const Tensor& memory, const Values& direction, double step) const {
    const Values before = elements_of(memory);
    for (size_t i = 0; i < before.size(); ++i) {
      memory.data<float>()[i] = static_cast<float>(before[i] + step * direction[i]);
    }
    const Tape tape;
    const Values all = joined(run());
    std::ranges::copy(before, memory.data<float>());
    return all;
  }

  // Of the sum of the results with these weights, for `memory` while only `watched` need one.
  Values gradient(const Tensor& memory, const Tensors& watched, const Values& weights) const {
    Tape tape;
    for (const Tensor& each : watched) tape.watch(each);
    Tensor total;
    auto first = weights.begin();
    for (const Tensor& result : run()) {
      const std::vector<float> own(first, first + result.shape().count());
      first += result.shape().count();
      const Tensor column = Tensor::of(own).reshaped({std::ssize(own), 1});
      total = ops::added(total, ops::matrix_product(ops::one_row(result), column));
    }
    if (tape.needs_gradient(total)) tape.backward(total);
    return elements_of(tape.gradient(memory));
  }

 private:
  static Tensor move_to_f32(Tensor& input) {
    const int64_t count = input.shape().count();
    const Tensor memory = ops::filled({offset_of(input, count - 1) + 1}, 0, host());
    std::vector<int64_t> strides(input.shape().rank());
    for (size_t i = 0; i < strides.size(); ++i) strides[i] = input.stride(i);
    const Tensor view = Tensor::borrow(memory.data<float>(), DType::f32, input.shape(), strides);
    for (int64_t i = 0; i < count; ++i) set_element(view, i, element(input, i));
    input = view;
    return memory;
  }

  static Values joined(const Tensors& tensors) {
    Values all;
    for (const Tensor& tensor : tensors) {
      const Values part = elements_of(tensor);
      all.insert(all.end(), part.begin(), part.end());
    }
    // Such is the log-sum-exp of a query that sees no key, and it has no slope.
    std::ranges::replace(all, -INFINITY, 0);
    return all;
  }

  // Those results that a gradient can pass through.
  Tensors open(Tensors outputs, const Tensors& written) const {
    outputs.insert(outputs.end(), written.begin(), written.end());
    Tensors kept;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (is_float(outputs[i].type()) && std::ranges::count(rule_.closed_outputs, i) == 0) {
        kept.push_back(outputs[i]);
      }
    }
    return kept;
  }

  Tensors run() const {
    Example fresh = example_;
    const Tensors written = copy_written_inputs(fresh);
    return open(call(*fresh.op, fresh.operands()), written);
  }

  Example example_;
  const GradientRule& rule_;
  Tensors memories_;
};

// The results' slopes along a direction. Where two steps disagree, a kink lies between them.
struct Slopes {
  Slopes(const Trial& trial, const Tensor& memory, const Values& direction, double step,
         double size_of_results)
      : noise(3e-7 * size_of_results / step) {
    const Values middle = trial.results(memory, direction, 0);
    // Twice the bend over one step, less that over two. A kink close by leaves it large.
    Values jumps(middle.size());
    const auto central = [&](double length) {
      Values ahead = trial.results(memory, direction, length);
      const Values behind = trial.results(memory, direction, -length);
      for (size_t i = 0; i < ahead.size(); ++i) {
        jumps[i] += (length == step ? 2 : -1) * (ahead[i] + behind[i] - 2 * middle[i]) / length;
        ahead[i] = (ahead[i] - behind[i]) / (2 * length);
      }
      return ahead;
    };
    const Values coarse = central(2 * step);
    values = central(step);
    const double allowed = 1e-3 * root_mean_square(values) + 3 * noise;
    for (size_t i = 0; i < values.size(); ++i) {
      // Exactly on a kink, as at a tie, both steps give the mean slope, and so does the gradient.
      const bool is_at_kink = std::abs(jumps[i]) > 10 * allowed;
      smooth.push_back(std::abs(values[i] - coarse[i]) <= (is_at_kink ? noise : allowed));
      values[i] = smooth.back() ? values[i] + (values[i] - coarse[i]) / 3 : 0;
    }
  }

  bool mostly_smooth() const { return std::ranges::count(smooth, true) >= 0.9 * smooth.size(); }

  double noise;
  Values values;
  std::vector<bool> smooth;
};

Values normal_values(Random& random, int64_t count) {
  const std::vector<float> values = random.floats(count);
  return {values.begin(), values.end()};
}

// Returns whether an error of one percent would have shown.
bool check_input(const Trial& trial, const Tensor& memory, const Values& expected, Random& random) {
  const Values direction = normal_values(random, memory.shape().count());
  const double size = root_mean_square(expected);
  Slopes slopes(trial, memory, direction, 0x1p-7, size);
  for (const double step : {0x1p-10, 0x1p-13}) {
    if (!slopes.mostly_smooth()) slopes = Slopes(trial, memory, direction, step, size);
  }
  EXPECT_TRUE(slopes.mostly_smooth());

  // With random weights, wrong elements do not cancel; with the slopes' signs, a wrong scale shows.
  Values weights = normal_values(random, std::ssize(expected));
  const double length = std::sqrt(static_cast<double>(weights.size()));
  const double signal = root_mean_square(slopes.values);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (signal > 0) weights[i] += 3 * slopes.values[i] / signal / length;
    if (!slopes.smooth[i]) weights[i] = 0;
  }
  const Values alone = trial.gradient(memory, {memory}, weights);
  const double allowed = (2e-3 * signal + 3 * slopes.noise) * std::sqrt(dot(weights, weights));
  EXPECT_NEAR(dot(alone, direction), dot(slopes.values, weights), allowed);
  EXPECT_TRUE(alone == trial.gradient(memory, trial.memories(), weights))
      << "it depends on which other inputs need a gradient";
  return 0.01 * std::abs(dot(slopes.values, weights)) > allowed;
}

using EveryGradient = testing::TestWithParam<std::string>;

TEST_P(EveryGradient, MatchesFiniteDifferences) {
  Random random;
  int sharp_checks = 0;
  for (const Example& example : examples_of(GetParam())) {
    SCOPED_TRACE(example.text());
    const Trial trial(example);
    if (!trial.usable() || trial.memories().empty()) continue;

    // A tape may run other operators in its place, and none of them may round activations.
    const Values expected = trial.expected();
    const Tensor& first = trial.memories()[0];
    Values errors = trial.results(first, Values(first.shape().count()), 0);
    ASSERT_EQ(errors.size(), expected.size());
    for (size_t i = 0; i < errors.size(); ++i) errors[i] -= expected[i];
    EXPECT_LE(root_mean_square(errors), 4 * example.tolerance * root_mean_square(expected));

    for (int index = 0; const Tensor& memory : trial.memories()) {
      SCOPED_TRACE(formatted("for open input {}", index++));
      sharp_checks += check_input(trial, memory, expected, random) ? 1 : 0;
    }
  }
  EXPECT_GT(sharp_checks, 0);
}

INSTANTIATE_TEST_SUITE_P(, EveryGradient, testing::ValuesIn(differentiable_operators()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sprat
