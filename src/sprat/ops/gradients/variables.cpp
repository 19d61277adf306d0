#include "sprat/ops/gradients/variables.h"

#include <atomic>

#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/call.h"
#include "sprat/ops/reorder.h"

namespace sprat {
namespace {

constinit std::atomic<int64_t> variables_made = 0;

}  // namespace

Extent::Extent(const Tensor& tensor)
    : first_(reinterpret_cast<uintptr_t>(&tensor.device()),
             reinterpret_cast<uintptr_t>(tensor.data<std::byte>())),
      end_(first_),
      storage_(tensor.storage()),
      borrowed_(storage_.expired()) {
  const int64_t count = tensor.shape().count();
  if (count > 0) end_.second += (offset_of(tensor, count - 1) + 1) * size_of(tensor.type());
}

Place Place::whole(const std::shared_ptr<Variable>& variable) {
  return {variable, variable->shape};
}

Place Place::of(const Tensor& view, const std::shared_ptr<Variable>& variable) {
  const auto bytes = static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data<std::byte>()) -
                                          variable->extent.first().second);
  Place place = {variable, view.shape(), {}, bytes / size_of(variable->type)};
  for (size_t i = 0; !view.contiguous() && i < view.shape().rank(); ++i) {
    place.strides.push_back(view.stride(i));
  }
  return place;
}

void GradientSum::add(const Place& place, const Tensor& gradient) {
  // A view that repeats an element gathers the gradients of all its copies.
  std::vector<int64_t> strides = place.strides;
  Shape shape = place.shape;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] == 0) shape = shape.with_size(i, 1);
  }
  Tensor part = ops::summed_to(gradient, shape);
  // The dimensions are put in the order of memory.
  for (size_t i = 0; i < strides.size(); ++i) {
    const size_t widest = std::max_element(strides.begin() + i, strides.end()) - strides.begin();
    std::swap(strides[i], strides[widest]);
    part = part.transposed(i, widest);
  }

  const int64_t count = place.variable->shape.count();
  if (shape.count() == count) {
    own_ = sum_.defined();
    sum_ = ops::added(sum_, ops::flattened(part));
    return;
  }
  const bool first = !sum_.defined();
  if (first || !own_) sum_ = first ? ops::filled({count}, 0, part.device()) : ops::copied(sum_);
  own_ = true;
  const Tensor view = Tensor::borrow(sum_.data<float>() + place.offset, DType::f32, part.shape(),
                                     strides, sum_.device());
  call(ops::Copy(), {first ? part : ops::added(view, part), view});
}

Tensor GradientSum::lend() {
  own_ = false;
  return sum_;
}

Tensor GradientSum::own() {
  if (!own_ && sum_.defined()) sum_ = ops::copied(sum_);
  own_ = true;
  return sum_;
}

std::shared_ptr<Variable> Variable::of(const Tensor& tensor, Origin origin) {
  return std::make_shared<Variable>(
      Variable{Extent(tensor), tensor.type(), tensor.shape(), origin, variables_made++});
}

int64_t Variable::next_serial() { return variables_made; }

std::shared_ptr<Variable> Variables::add(const Tensor& tensor, Variable::Origin origin) {
  if (!is_float(tensor.type()) || tensor.shape().count() == 0) return nullptr;
  const Extent extent(tensor);
  auto gone = by_end_.upper_bound(extent.first());
  while (gone != by_end_.end() && gone->second->extent.overlaps(extent)) gone = by_end_.erase(gone);
  return by_end_[extent.end()] = Variable::of(tensor, origin);
}

Place Variables::find(const Tensor& tensor) const {
  const Extent extent(tensor);
  for (auto entry = by_end_.upper_bound(extent.first());
       entry != by_end_.end() && entry->second->extent.overlaps(extent); ++entry) {
    const Variable& variable = *entry->second;
    if (!variable.extent.alive()) continue;
    if (extent.first() < variable.extent.first() || extent.end() > variable.extent.end() ||
        tensor.type() != variable.type) {
      fail(Fault::argument, "only part of {} needs a gradient; make it from whole tensors",
           Operand(tensor).text());
    }
    return Place::of(tensor, entry->second);
  }
  return {};
}

}  // namespace sprat
