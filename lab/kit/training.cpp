#include "lab/kit/training.h"

namespace sprat::lab {

Tensor descend(optim::Optimizer& optimizer, const Tensor& loss, double most_norm) {
  optimizer.zero_grad();
  loss.backward();
  if (most_norm > 0) {
    Tensor squares = zeros({}, loss.device_name());
    for (const Tensor& each : optimizer.parameters()) squares = squares + pow(each.grad(), 2).sum();
    const Tensor scale = minimum(1, most_norm / sqrt(squares));
    for (const Tensor& each : optimizer.parameters()) each.set_grad(each.grad() * scale);
  }
  optimizer.step();
  return loss.detach();
}

double accuracy(const Tensor& logits, const Tensor& labels) {
  const Tensor answers = logits.size(-1) == 1 ? logits > 0 : logits.argmax(-1);
  return (answers.flatten() == labels.flatten().to(logits.device_name())).mean().item();
}

Tensor confusion(const Tensor& logits, const Tensor& labels) {
  const Tensor one_hot = eye(logits.size(1));
  return matmul(one_hot[labels].transpose(0, 1), one_hot[logits.argmax(1)]);
}

Tensor uniform(const Shape& shape, double least, double most) {
  return least + rand(shape) * (most - least);
}

std::vector<Tensor> shuffled_batches(int64_t rows, int64_t batch) {
  const Tensor order = randperm(rows);
  std::vector<Tensor> batches;
  for (int64_t first = 0; first < rows; first += batch) {
    batches.push_back(order.slice(0, first, first + batch));
  }
  return batches;
}

Tensor field_points(int64_t side, double reach) {
  const Tensor across = linspace(-reach, reach, side).expanded({side, side});
  return stack({across, across.transpose(0, 1)}, -1).reshape({-1, 2});
}

Tensor unit_rows(const Tensor& x) { return x / sqrt((x * x).sum(-1, true) + 1e-12); }

// By power iteration from a fixed start, so that a picture does not flip from frame to frame.
Tensor principal_plane(const Tensor& rows) {
  Tensor rest = (rows - rows.mean(0)).detach().to("cpu");
  std::vector<Tensor> coordinates;
  for (int axis = 0; axis < 2; ++axis) {
    const Tensor covariance = matmul(rest.transpose(0, 1), rest);
    Tensor direction = cos(arange(rows.size(1)) * (axis + 1.0));
    for (int round = 0; round < 50; ++round) direction = unit_rows(matmul(covariance, direction));
    coordinates.push_back(matmul(rest, direction));
    rest = rest - coordinates.back().unsqueeze(1) * direction;
  }
  return stack(coordinates, 1);
}

}  // namespace sprat::lab
