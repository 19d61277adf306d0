#include "sprat/backends/gpu/kernels/general.h"

#include "sprat/backends/gpu/kernels/items.h"

namespace sprat::gpu {
namespace {

struct UnaryItem {
  SPRAT_DEVICE static float value_of(const UnaryCall& call, float x) {
    using Function = ops::UnaryFunction;
    switch (call.function) {
      case Function::abs: return fabsf(x);
      case Function::cos: return cosf(x);
      case Function::exp: return expf(x);
      case Function::log: return logf(x);
      case Function::power: return powf(x, call.exponent);
      case Function::relu: return x < 0 ? 0 : x;
      case Function::sin: return sinf(x);
      case Function::sqrt: return sqrtf(x);
    }
    return NAN;
  }

  SPRAT_DEVICE static void run(const UnaryCall& call, int64_t at) {
    call.result[at] = value_of(call, call.x[at]);
  }
};

struct BinaryItem {
  SPRAT_DEVICE static float value_of(ops::BinaryFunction function, float a, float b) {
    using Function = ops::BinaryFunction;
    switch (function) {
      case Function::add: return a + b;
      case Function::subtract: return a - b;
      case Function::multiply: return a * b;
      case Function::divide: return a / b;
      case Function::maximum: return b != b ? b : greater(a, b);
      case Function::minimum: return b != b ? b : lesser(a, b);
      case Function::less: return a < b ? 1 : 0;
      case Function::less_equal: return a <= b ? 1 : 0;
      case Function::equal: return a == b ? 1 : 0;
      case Function::not_equal: return a != b ? 1 : 0;
      case Function::keep: return b != 0 ? a : 0;
    }
    return NAN;
  }

  SPRAT_DEVICE static void run(const BinaryCall& call, int64_t at) {
    const float* a = call.a;
    const float* b = call.b;
    int64_t rest = at;
    SPRAT_UNROLL
    for (const BinaryAxis& axis : call.axes) {
      if (rest == 0) break;
      a += rest % axis.size * axis.a_stride;
      b += rest % axis.size * axis.b_stride;
      rest /= axis.size;
    }
    call.result[at] = value_of(call.function, *a, *b);
  }
};

// Every conversion passes through an i32, since one of its two types is an integer.
struct ConvertItem {
  SPRAT_DEVICE static int32_t whole_number(const ConvertCall& call, int64_t at) {
    if (call.from == Element::i8) return static_cast<const int8_t*>(call.x)[at];
    if (call.from == Element::i32) return static_cast<const int32_t*>(call.x)[at];
    const float x = static_cast<const float*>(call.x)[at];
    if (fabsf(x) < 0x1p31F) return static_cast<int32_t>(x);
    return x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
  }

  SPRAT_DEVICE static void run(const ConvertCall& call, int64_t at) {
    const int32_t value = whole_number(call, at);
    if (call.to == Element::f32) static_cast<float*>(call.result)[at] = static_cast<float>(value);
    if (call.to == Element::i32) static_cast<int32_t*>(call.result)[at] = value;
    if (call.to == Element::i8) {
      static_cast<int8_t*>(call.result)[at] =
          static_cast<int8_t>(lesser(greater(value, INT8_MIN), INT8_MAX));
    }
  }
};

}  // namespace

void apply_unary(const Queue& queue, const UnaryCall& call) {
  launch_items<UnaryItem>(queue, call);
}

void apply_binary(const Queue& queue, const BinaryCall& call) {
  launch_items<BinaryItem>(queue, call);
}

void convert_elements(const Queue& queue, const ConvertCall& call) {
  launch_items<ConvertItem>(queue, call);
}

}  // namespace sprat::gpu
