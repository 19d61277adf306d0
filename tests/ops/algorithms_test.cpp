// Walks the registry: every algorithm, on every instruction set, against its operator's reference
// and against what its Numerics promise. A new algorithm needs no test of its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ops/examples.h"
#include "sprat/backends/builtins.h"
#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/strings.h"
#include "sprat/base/thread_pool.h"
#include "sprat/quant/float16.h"

namespace sprat::cpu {
SPRAT_DECLARE_KERNELS(emulated_avx2)
SPRAT_DECLARE_KERNELS(emulated_avx2_vnni)
SPRAT_DECLARE_KERNELS(emulated_avx512)
SPRAT_DECLARE_KERNELS(emulated_avx512_vnni)
}  // namespace sprat::cpu

namespace sprat {
namespace {

// The builds that this CPU has, and over SIMDe those that it lacks.
std::vector<cpu::InstructionSet> instruction_sets() {
  using namespace cpu;
  std::vector<InstructionSet> sets;
#ifdef EMULATION_FUSES
  sets = {{"avx2", false, &emulated_avx2::floats, &emulated_avx2::integers},
          {"avx2_vnni", false, &emulated_avx2::floats, &emulated_avx2_vnni::integers},
          {"avx512", false, &emulated_avx512::floats, &emulated_avx512::integers},
          {"avx512_vnni", false, &emulated_avx512::floats, &emulated_avx512_vnni::integers}};
#endif
  for (const InstructionSet& set : cpu::instruction_sets()) {
    if (!set.available) continue;
    std::erase_if(sets, [&](const InstructionSet& other) { return other.name == set.name; });
    sets.push_back(set);
  }
  return sets;
}

const std::vector<Algorithm>& all_algorithms() {
  static const std::vector<Algorithm> all = [] {
    register_builtins();
    std::vector<Algorithm> list;
    for (const Algorithm* algorithm : registry().algorithms()) list.push_back(*algorithm);
    for (const cpu::InstructionSet& set : instruction_sets()) {
      for (Algorithm& algorithm : cpu::algorithms(set)) {
        algorithm.name += formatted("_{}{}", set.name, set.available ? "" : "_emulated");
#if defined(EMULATION_FUSES) && !EMULATION_FUSES
        // Without the instruction, SIMDe rounds a multiply-add twice.
        if (!set.available) algorithm.numerics.tag += ", emulated";
#endif
        list.push_back(std::move(algorithm));
      }
    }
    return list;
  }();
  return all;
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.type(), tensor.shape());
  std::copy_n(tensor.data<std::byte>(), tensor.bytes(), copy.data<std::byte>());
  return copy;
}

std::string bytes_of(const Tensor& tensor) {
  return {tensor.data<char>(), static_cast<size_t>(tensor.bytes())};
}

std::vector<Operand> operands_of(const Example& example) {
  std::vector<Operand> operands;
  operands.reserve(example.inputs.size());
  for (const auto& input : example.inputs) {
    operands.push_back(std::visit([](const auto& value) { return Operand(value); }, input));
  }
  return operands;
}

std::string describe(const Example& example) {
  std::vector<std::string> texts;
  for (const Operand& operand : operands_of(example)) texts.push_back(operand.text());
  return join(texts);
}

struct Result {
  std::vector<Tensor> outputs;
  std::vector<Tensor> written_inputs;

  std::string bytes() const {
    std::string all;
    for (const Tensor& tensor : outputs) all += bytes_of(tensor);
    for (const Tensor& tensor : written_inputs) all += bytes_of(tensor);
    return all;
  }
};

// Outputs start as NaN, between rows that must stay so. With no algorithm, runs the reference.
Result run(const Algorithm* algorithm, Example example) {
  Result result;
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    if (!example.op->writes(i)) continue;
    example.inputs[i] =
        result.written_inputs.emplace_back(copy_of(std::get<Tensor>(example.inputs[i])));
  }
  const std::vector<Operand> in = operands_of(example);
  std::vector<Tensor> padded;
  for (const auto& [type, shape] : example.op->infer(in)) {
    const Tensor& whole = padded.emplace_back(type, shape.with_rows(shape[0] + 2));
    std::fill_n(whole.data<uint8_t>(), whole.bytes(), 0xFF);
    result.outputs.push_back(whole.rows(1, shape[0]));
  }

  if (algorithm != nullptr) {
    algorithm->prepare(*example.op, in)(in, result.outputs);
  } else {
    example.op->reference(in, result.outputs);
  }
  for (const Tensor& whole : padded) {
    const std::string margins =
        bytes_of(whole.rows(0, 1)) + bytes_of(whole.rows(whole.shape()[0] - 1, 1));
    EXPECT_EQ(margins.find_first_not_of('\xFF'), std::string::npos) << "wrote outside its output";
  }
  return result;
}

// The largest error, relative to the largest result. In a cache, what the reference left alone
// is padding or other slots; the former may be zeroed.
double error_between(const Tensor& actual, const Tensor& expected, bool is_cache) {
  const auto element = [](const Tensor& tensor, int64_t i) -> double {
    if (tensor.type() == DType::i8) return tensor.data<int8_t>()[i];
    if (tensor.type() == DType::i32) return tensor.data<int32_t>()[i];
    return tensor.type() == DType::f16 ? f16_to_float(tensor.data<uint16_t>()[i])
                                       : tensor.data<float>()[i];
  };
  double error = 0;
  double largest = 1e-30;
  for (int64_t i = 0; i < expected.shape().count(); ++i) {
    const double got = element(actual, i);
    const double wanted = element(expected, i);
    if (is_cache && std::isnan(wanted) && (std::isnan(got) || got == 0)) continue;
    if (!std::isfinite(got - wanted)) return INFINITY;
    error = std::max(error, std::abs(got - wanted));
    largest = std::max(largest, std::abs(wanted));
  }
  return error / largest;
}

class EveryAlgorithm : public testing::TestWithParam<size_t> {
 protected:
  template <class Check>
  void for_each_example(Check check) {
    int accepted = 0;
    for (const Example& example : examples_of(algorithm.op)) {
      if (algorithm.objection && algorithm.objection(*example.op, operands_of(example))) continue;
      SCOPED_TRACE(describe(example));
      set_thread_count(1);
      check(example, run(&algorithm, example));
      ++accepted;
    }
    EXPECT_GT(accepted, 0) << "add an example that it accepts to examples.cpp";
  }

  const Algorithm& algorithm = all_algorithms()[GetParam()];
};

TEST_P(EveryAlgorithm, MatchesTheReference) {
  for_each_example([&](const Example& example, const Result& actual) {
    const Result expected = run(nullptr, example);
    const double allowed =
        5e-6 + (algorithm.numerics.rounds_activations ? example.rounding_error : 0);
    for (size_t i = 0; i < expected.outputs.size(); ++i) {
      EXPECT_LE(error_between(actual.outputs[i], expected.outputs[i], false), allowed);
    }
    for (size_t i = 0; i < expected.written_inputs.size(); ++i) {
      const Tensor& cache = expected.written_inputs[i];
      EXPECT_LE(error_between(actual.written_inputs[i], cache, true),
                cache.type() == DType::f32   ? allowed
                : cache.type() == DType::f16 ? 1e-3
                                             : 0.01);
    }
  });
}

TEST_P(EveryAlgorithm, KeepsItsPromiseOfTheSameBits) {
  for_each_example([&](const Example& example, const Result& whole) {
    const auto twin = std::ranges::find_if(all_algorithms(), [&](const Algorithm& other) {
      return other.op == algorithm.op && other.numerics.tag == algorithm.numerics.tag &&
             !(other.objection && other.objection(*example.op, operands_of(example)));
    });
    for (size_t i = 0; const Tensor& output : run(&*twin, example).outputs) {
      EXPECT_TRUE(bytes_of(output) == bytes_of(whole.outputs[i++]))
          << "differs from " << twin->name;
    }
    if (!algorithm.numerics.batch_invariant) return;

    const int64_t tokens = example.token_inputs.empty() ? 0 : whole.outputs[0].shape()[0];
    for (int64_t token = 0; token < tokens; ++token) {
      Example alone = example;
      for (const size_t i : example.token_inputs) {
        const auto& input = std::get<Tensor>(example.inputs[i]);
        if (input.defined()) alone.inputs[i] = input.rows(token, 1);
      }
      for (size_t i = 0; const Tensor& output : run(&algorithm, alone).outputs) {
        ASSERT_TRUE(bytes_of(output) == bytes_of(whole.outputs[i++].rows(token, 1)))
            << "token " << token << " differs alone";
      }
    }
    set_thread_count(3);
    EXPECT_TRUE(run(&algorithm, example).bytes() == whole.bytes()) << "differs on three threads";
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryAlgorithm, testing::Range<size_t>(0, all_algorithms().size()),
                         [](const auto& test) {
                           const Algorithm& algorithm = all_algorithms()[test.param];
                           return algorithm.op + "_" + algorithm.name;
                         });

}  // namespace
}  // namespace sprat
