#include "sprat/api/recurrent.h"

#include <cmath>

#include "sprat/api/arguments.h"
#include "sprat/api/creation.h"
#include "sprat/api/functional.h"
#include "sprat/api/math.h"
#include "sprat/base/error.h"

namespace sprat::nn {

GRU::GRU(int64_t input_size, int64_t hidden_size) {
  const double bound = 1 / std::sqrt(std::max<int64_t>(hidden_size, 1));
  const int64_t rows = Shape{3, hidden_size}.count();
  weight_ih = uniform_parameter({rows, input_size}, bound);
  weight_hh = uniform_parameter({rows, hidden_size}, bound);
  bias_ih = uniform_parameter({rows}, bound);
  bias_hh = uniform_parameter({rows}, bound);
}

Members GRU::members() {
  return {{"weight_ih_l0", weight_ih},
          {"weight_hh_l0", weight_hh},
          {"bias_ih_l0", bias_ih},
          {"bias_hh_l0", bias_hh}};
}

Tensor GRU::operator()(const Tensor& x, const Tensor& first_state) const {
  if (checked(x).shape().rank() != 3 || x.size(1) == 0) {
    fail(Fault::argument, "a GRU takes [batch, length, input], with some length, not {}",
         x.shape().text());
  }
  const int64_t width = weight_hh.size(1);
  const Shape shape = {x.size(0), width};
  Tensor state = first_state.defined() ? first_state : zeros(shape, x.device_name());
  if (state.shape() != shape) {
    fail(Fault::argument, "the first state should be {}, not {}", shape.text(),
         state.shape().text());
  }
  const Tensor of_inputs = functional::linear(x, weight_ih, bias_ih);
  std::vector<Tensor> states;
  for (int64_t position = 0; position < x.size(1); ++position) {
    const Tensor given = of_inputs.select(1, position);
    const Tensor held = functional::linear(state, weight_hh, bias_hh);
    const Tensor gates = sigmoid(given.slice(1, 0, 2 * width) + held.slice(1, 0, 2 * width));
    const Tensor fresh =
        tanh(given.slice(1, 2 * width) + gates.slice(1, 0, width) * held.slice(1, 2 * width));
    state = states.emplace_back(fresh + gates.slice(1, width) * (state - fresh));
  }
  return stack(states, 1);
}

}  // namespace sprat::nn
