#include "sprat/ops/trials/check.h"

#include <algorithm>
#include <cmath>

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"
#include "sprat/ops/availability.h"
#include "sprat/ops/examples/catalogue.h"
#include "sprat/ops/trials/outcome.h"

namespace sprat {
namespace {

// How far two roundings of nearly equal values may differ, relative to the largest.
double last_place(DType type) {
  if (size_of(type) >= 4) return 0;
  return type == DType::f16 ? 0x1p-10 : type == DType::i8 ? 0.01 : 0x1p-7;
}

// Returns the largest error relative to the largest result, or throws if it is not allowed. In a
// cache, what the reference left alone is padding or other slots; the former may be zeroed.
double checked_error(const Tensor& actual, const Tensor& expected, double tolerance, bool is_cache,
                     const std::string& role) {
  if (expected.type() == DType::i32) tolerance = 0;
  const std::vector<double> got = elements_of(actual);
  const std::vector<double> wanted = elements_of(expected);
  double error = 0;
  double largest = 1e-30;
  size_t worst = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) largest = std::max(largest, std::abs(wanted[i]));
    if (got[i] == wanted[i]) continue;
    if (is_cache && std::isnan(wanted[i]) && (std::isnan(got[i]) || got[i] == 0)) continue;
    const double apart = std::abs(got[i] - wanted[i]);
    if (apart <= error || std::isinf(error)) continue;
    error = std::isnan(apart) ? INFINITY : apart;
    worst = i;
  }
  const double allowed = tolerance + last_place(expected.type());
  if (error / largest > allowed) {
    fail(Fault::numeric, "element {} of {} is {}, not {:.9g} within {:.2g}", worst, role,
         std::isnan(got[worst]) ? "unwritten or NaN" : formatted("{:.9g}", got[worst]),
         wanted[worst], allowed * largest);
  }
  return error / largest;
}

double checked_error(const Outcome& actual, const Outcome& expected, double tolerance) {
  double error = 0;
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    error = std::max(error, checked_error(actual.outputs[i], expected.outputs[i], tolerance, false,
                                          formatted("output {}", i)));
  }
  for (size_t i = 0; i < expected.written_inputs.size(); ++i) {
    error = std::max(error, checked_error(actual.written_inputs[i], expected.written_inputs[i],
                                          tolerance, true, "the input that it writes"));
  }
  return error;
}

void check_twin(const Algorithm& algorithm, std::span<const Algorithm* const> peers,
                const Example& example, const Outcome& whole) {
  const auto twin = std::ranges::find_if(peers, [&](const Algorithm* other) {
    return other->has_bits_of(algorithm) && !other->objects_to(*example.op, example.operands());
  });
  if (twin == peers.end()) return;
  for (size_t i = 0; const Tensor& output : run_example(*twin, example).outputs) {
    if (same_bits(output, whole.outputs[i++])) continue;
    if (*twin == &algorithm) fail(Fault::numeric, "a second run gives other bits");
    fail(Fault::numeric, "its bits differ from those of {}, which has the same tag", (*twin)->name);
  }
}

Example token_alone(Example example, int64_t token) {
  for (const size_t i : example.token_inputs) {
    auto& input = std::get<Tensor>(example.inputs[i]);
    if (input.defined()) input = input.rows(token, 1);
  }
  return example;
}

// Another algorithm would run the batch, and give its tokens other bits than they have alone.
void check_refusal(const Algorithm& algorithm, const Example& example, const std::string& reason) {
  if (!algorithm.numerics.batch_invariant || example.token_inputs.empty()) return;
  if (example.op->infer(example.operands())[0].shape[0] == 0) return;
  const Example alone = token_alone(example, 0);
  if (algorithm.objects_to(*alone.op, alone.operands())) return;
  fail(Fault::numeric, "it promises batch invariance, but declines a batch: {}", reason);
}

Outcome run_leaving_inputs(const Algorithm& algorithm, const Example& example) {
  const std::vector<Operand> in = example.operands();
  const auto values = [&](size_t i) {
    return in[i].is_tensor() ? elements_of(in[i].tensor().on(host())) : std::vector<double>();
  };
  std::vector<std::vector<double>> before(in.size());
  for (size_t i = 0; i < in.size(); ++i) before[i] = values(i);
  Outcome outcome = run_example(&algorithm, example);
  const auto bits = [](double value) { return std::bit_cast<uint64_t>(value); };
  for (size_t i = 0; i < in.size(); ++i) {
    if (!std::ranges::equal(values(i), before[i], {}, bits, bits)) {
      fail(Fault::numeric, "it changed input {}", i);
    }
  }
  return outcome;
}

void check_tokens_alone(const Algorithm& algorithm, const Example& example, const Outcome& whole) {
  const int64_t tokens = example.token_inputs.empty() ? 0 : whole.outputs[0].shape()[0];
  for (int64_t token = 0; token < tokens; ++token) {
    const Example alone = token_alone(example, token);
    if (const Objection objection = algorithm.objects_to(*alone.op, alone.operands())) {
      fail(Fault::numeric, "it promises batch invariance, but declines one token: {}", *objection);
    }
    for (size_t i = 0; const Tensor& output : run_example(&algorithm, alone).outputs) {
      if (!same_bits(output, whole.outputs[i++].rows(token, 1))) {
        fail(Fault::numeric, "token {} has other bits alone than in its batch", token);
      }
    }
  }
}

// Returns the largest error, or throws what is wrong.
double check_example(const Algorithm& algorithm, std::span<const Algorithm* const> peers,
                     const Example& on_host, const Example& example) {
  const Numerics& promised = algorithm.numerics;
  const double tolerance = example.tolerance +
                           (promised.rounds_activations ? example.rounding_error : 0) +
                           (promised.rounds_factors ? example.factor_error : 0);
  set_thread_count(1);
  const Outcome expected = run_example(nullptr, on_host);
  const Outcome whole = run_leaving_inputs(algorithm, example);
  const double error = checked_error(whole, expected, tolerance);
  check_twin(algorithm, peers, example, whole);
  if (promised.batch_invariant) check_tokens_alone(algorithm, example, whole);
  if (algorithm.device != DeviceKind::cpu) return error;

  set_thread_count(3);
  const Outcome threaded = run_example(&algorithm, example);
  if (same_bits(threaded, whole)) return error;
  if (promised.batch_invariant) fail(Fault::numeric, "three threads give other bits than one");
  return std::max(error, checked_error(threaded, expected, tolerance));
}

}  // namespace

CheckReport check_algorithm(const Algorithm& algorithm, std::span<const Algorithm* const> peers,
                            Device& device) {
  CheckReport report;
  const int threads = thread_count();
  std::string first_objection = "its operator has none";
  for (const Example& on_host : examples_of(algorithm.op)) {
    try {
      const Example example = on_host.on(device);
      if (const Objection objection = algorithm.objects_to(*example.op, example.operands())) {
        if (report.accepted == 0 && says_unavailable(*objection)) return {.absence = objection};
        if (report.declined == 0) first_objection = *objection;
        ++report.declined;
        check_refusal(algorithm, example, *objection);
        continue;
      }
      ++report.accepted;
      report.largest_error =
          std::max(report.largest_error, check_example(algorithm, peers, on_host, example));
    } catch (const Error& error) {
      report.faults.push_back(formatted("given {}: {}", on_host.text(), error.what()));
    }
  }
  set_thread_count(threads);
  if (report.accepted == 0) report.faults.push_back("it accepts no example: " + first_objection);
  return report;
}

bool is_available(std::string_view op, std::string_view name, Device& device) {
  for (const Algorithm* algorithm : registry().algorithms()) {
    if (algorithm->op != op || algorithm->name != name || algorithm->device != device.kind()) {
      continue;
    }
    const Example example = examples_of(op).front().on(device);
    return !says_unavailable(algorithm->objects_to(*example.op, example.operands()).value_or(""));
  }
  return false;
}

}  // namespace sprat
