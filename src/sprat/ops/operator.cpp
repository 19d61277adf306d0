#include "sprat/ops/operator.h"

#include <algorithm>

#include "sprat/base/error.h"

namespace sprat {
namespace {

bool matches(const Shape& shape, std::initializer_list<int64_t> sizes) {
  return std::ranges::equal(shape.sizes(), sizes, [](int64_t size, int64_t wanted) {
    return wanted < 0 || size == wanted;
  });
}

std::string sizes_text(std::initializer_list<int64_t> sizes) {
  std::vector<std::string> texts;
  for (const int64_t size : sizes) texts.push_back(size < 0 ? "any" : std::to_string(size));
  return "[" + join(texts) + "]";
}

}  // namespace

std::string Operand::text() const {
  if (is_tensor()) return formatted("{} {}", name_of(tensor_->type()), shape().text());
  if (is_weight()) return formatted("a {} weight {}", weight_->format().name, shape().text());
  return "absent";
}

void Operator::expect_count(Inputs in, size_t count) const {
  if (in.size() != count) {
    fail(Fault::argument, "{} takes {} inputs, not {}", name(), count, in.size());
  }
}

const Shape& Operator::expect_tensor(const Operand& input, std::string_view role, DType type,
                                     Sizes sizes) const {
  if (!input.is_tensor() || input.tensor().type() != type || !matches(input.shape(), sizes)) {
    fail(Fault::argument, "{}: {} should be {} {}, not {}", name(), role, name_of(type),
         sizes_text(sizes), input.text());
  }
  return input.shape();
}

const Shape& Operator::expect_floats(const Operand& input, std::string_view role,
                                     Sizes sizes) const {
  if (!input.is_tensor() || !is_float(input.tensor().type()) ||
      (sizes.size() > 0 && !matches(input.shape(), sizes))) {
    fail(Fault::argument, "{}: {} should be f32, f16 or bf16{}, not {}", name(), role,
         sizes.size() > 0 ? " " + sizes_text(sizes) : "", input.text());
  }
  return input.shape();
}

DType Operator::expect_wide_floats(const Operand& input, std::string_view role, Sizes sizes) const {
  const DType type = input.is_tensor() ? input.tensor().type() : DType::i8;
  if ((type != DType::f32 && type != DType::f64) || !matches(input.shape(), sizes)) {
    fail(Fault::argument, "{}: {} should be f32 or f64 {}, not {}", name(), role, sizes_text(sizes),
         input.text());
  }
  return type;
}

const Shape& Operator::expect_weight(const Operand& input, std::string_view role,
                                     Sizes sizes) const {
  if (!input.is_weight() || !matches(input.shape(), sizes)) {
    fail(Fault::argument, "{}: {} should be a weight {}, not {}", name(), role, sizes_text(sizes),
         input.text());
  }
  return input.shape();
}

void Operator::expect_broadcast(const Operand& input, std::string_view role,
                                const Shape& shape) const {
  if (input.present() && !expect_floats(input, role).broadcasts_to(shape)) {
    fail(Fault::argument, "{}: {} should broadcast to {}, and {} does not", name(), role,
         shape.text(), input.shape().text());
  }
}

void Operator::expect_float_output(DType type) const {
  if (is_float(type)) return;
  fail(Fault::argument, "{}: the result should be f32, f16 or bf16, not {}", name(), name_of(type));
}

int64_t checked_index(int64_t index, int64_t count, std::string_view what) {
  if (index < 0 || index >= count) {
    fail(Fault::argument, "{} {} is out of range: there are {}", what, index, count);
  }
  return index;
}

}  // namespace sprat
