// /predict, in the shapes of zig-nn's server.
#include <limits>

#include "sprat/base/strings.h"
#include "sprat/runtime/predictor.h"
#include "sprat/server/protocols/translators.h"

namespace sprat::server {
namespace {

// Gives any refusal that `read` throws a code.
template <class Read>
auto under_code(const char* code, Read read) {
  try {
    return read();
  } catch (Refusal& refusal) {
    refusal.code = code;
    throw;
  }
}

int64_t read_batch_size(const Field& size, const Predictor& predictor) {
  constexpr int64_t most_rows = 1024;
  constexpr int64_t most_numbers_in_reply = 1 << 21;
  const int64_t most =
      std::clamp<int64_t>(most_numbers_in_reply / predictor.outputs(), 1, most_rows);
  return size.optional_integer(1, most).value_or(1);
}

std::vector<float> read_flat_numbers(const Field& input) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (!input.value().is_array()) input.reject("one flat array of numbers");
  std::vector<float> values;
  for (const Field& item : input.items()) {
    if (!item.value().is_number()) item.reject("a number, since input is one flat array");
    values.push_back(static_cast<float>(item.number(-largest, largest)));
  }
  return values;
}

}  // namespace

void predict(const Call& call) {
  const Field& body = call.body;
  const Predictor& predictor = *model_for(call, Need::prediction).predictor;
  const int64_t rows = under_code("invalid_batch_size",
                                  [&] { return read_batch_size(body["batch_size"], predictor); });
  std::vector<float> input =
      under_code("invalid_json", [&] { return read_flat_numbers(body["input"]); });
  if (std::ssize(input) != rows * predictor.inputs()) {
    throw Refusal(400,
                  formatted("input should have {} numbers, {} for each row in a batch_size of {}, "
                            "not {}",
                            rows * predictor.inputs(), predictor.inputs(), rows, input.size()),
                  "input", "invalid_input_dimensions");
  }
  body.expect_all_read();
  call.visit->remark(counted(rows, "row"));
  call.encoding.post([&predictor, visit = call.visit, values = std::move(input)] {
    try {
      if (visit->abandoned()) return visit->respond({});
      const std::vector<float> outputs = predictor.predict(values);
      visit->respond({.body = formatted(R"({{"prediction":[{}],"confidence":{}}})",
                                        join(outputs, ","), outputs.front())});
    } catch (...) {
      visit->refuse(Refusal::of(std::current_exception()));
    }
  });
}

}  // namespace sprat::server
