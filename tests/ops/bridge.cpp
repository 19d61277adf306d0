// The functions of sprat/sprat.h, and the operators of images, behind a few C functions for
// support/operators.py. Each returns null, or an error's message.
#include <algorithm>

#include "sprat/backends/builtins.h"
#include "sprat/base/json.h"
#include "sprat/ops/call.h"
#include "sprat/ops/convolution_backward.h"
#include "sprat/ops/pooling.h"
#include "sprat/sprat.h"

namespace sprat {
namespace {

struct Array {
  void* elements;
  int64_t type;  // -1 if absent
  int64_t rank;
  int64_t sizes[Shape::max_rank];
  int64_t strides[Shape::max_rank];
};

Tensor borrowed(const Array& array, Device& device) {
  if (array.type < 0) return {};
  return Tensor::borrow(array.elements, static_cast<DType>(array.type),
                        Shape(std::span(array.sizes, array.rank)),
                        {array.strides, array.strides + array.rank}, device);
}

Array described(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  Array array = {tensor.data<void>(), static_cast<int>(tensor.type()), std::ssize(shape.sizes())};
  for (size_t i = 0; i < shape.rank(); ++i) {
    array.sizes[i] = shape[i];
    array.strides[i] = tensor.stride(i);
  }
  return array;
}

// Windows are square and padded by half. A gradient is of something that is `side` long and wide.
std::vector<Tensor> call_on_images(const std::string& name, const Json& request,
                                   const std::vector<Tensor>& in, const std::string& algorithm) {
  const auto setting = [&](std::string_view key) {
    return static_cast<int32_t>(request[key].integer());
  };
  const int32_t padding = setting("taps") / 2;
  if (name == ops::Pool2d::id) {
    const ops::Windows windows = {setting("taps"), setting("stride"), 1, padding};
    return call(ops::Pool2d({.down = windows, .across = windows}), {in[0]}, algorithm);
  }
  const ops::Sliding sliding = {setting("stride"), 1, padding, padding};
  const ops::ConvSettings conv = {sliding, sliding, setting("groups")};
  if (name == ops::Conv2d::id) {
    return call(ops::Conv2d(conv), {in[0], in[1], in[2], in[3]}, algorithm);
  }
  const int32_t side = setting("side");
  if (name == ops::ConvInputGradient::id) {
    return call(ops::ConvInputGradient(conv, side, side), {in[0], in[1]}, algorithm);
  }
  return call(ops::ConvWeightGradient(conv, side, side), {in[0], in[1]}, algorithm);
}

std::vector<Tensor> call_named(const Json& request, const std::vector<Tensor>& in) {
  const std::string name = request["function"].text();
  const std::string algorithm = request["algorithm"].text_or("");
  const auto number = [&](std::string_view key, double fallback) {
    return static_cast<float>(request[key].number_or(fallback));
  };
  std::optional<DType> type;
  if (request["type"].present()) type = static_cast<DType>(request["type"].integer());
  if (request["threads"].present())
    set_thread_count(static_cast<int>(request["threads"].integer()));

  if (request["taps"].present()) return call_on_images(name, request, in, algorithm);
  if (name == "to") return {to(in[0], type.value_or(in[0].type()), algorithm)};
  if (name == "add") return {add(in[0], in[1], algorithm)};
  if (name == "gemm") {
    const auto beta = request["beta"].present() ? std::optional(number("beta", 0)) : std::nullopt;
    return {gemm(in[0], in[1], {number("alpha", 1), beta, in[2], in[3], type, in[4], algorithm})};
  }
  if (name == "attention") {
    AttentionOptions options = {{},       request["causal"].boolean_or(false), in[3], in[4], in[5],
                                algorithm};
    if (request["scale"].present()) options.scale = number("scale", 1);
    const AttentionResult result =
        in[7].defined() ? AttentionResult{in[7], in[8]} : attention(in[0], in[1], in[2], options);
    if (!in[6].defined()) return {result.output, result.log_sum_exp};
    const auto [q, k, v] = attention_backward(in[0], in[1], in[2], result, in[6], options);
    return {result.output, result.log_sum_exp, q, k, v};
  }
  if (name == "rms_norm") return {rms_norm(in[0], in[1], number("epsilon", 1e-6), algorithm)};
  if (name == "add_rms_norm") {
    const auto [normalised, sum] =
        add_rms_norm(in[0], in[1], in[2], number("epsilon", 1e-6), algorithm);
    return {normalised, sum};
  }
  if (name == "permute") {
    const auto [rows, starts, places] =
        permute_to_experts(in[0], in[1], request["experts"].integer(), algorithm);
    return {rows, starts, places};
  }
  if (name == "unpermute") return {unpermute_from_experts(in[0], in[1], in[2], algorithm)};

  const FoldOptions options = {request["bands"].integer(), request["slices"].integer(),
                               request["segmented"].boolean_or(false), type, algorithm};
  if (name == "fold") return {fold(in[0], options)};
  std::vector<int64_t> sizes;
  for (const Json& size : request["shape"].items()) sizes.push_back(size.integer());
  if (name == "unfold") return {unfold(in[0], Shape(sizes), options)};
  return {last_token(in[0], Shape(sizes), in[1], options)};
}

void describe_all(const std::vector<Tensor>& tensors, Array* arrays, int64_t count) {
  std::fill(std::ranges::transform(tensors, arrays, described).out, arrays + count,
            Array{.type = -1});
}

const char* message_of(FunctionRef<void()> work) {
  static std::string message;
  try {
    work();
    return nullptr;
  } catch (const Error& error) {
    return (message = error.what()).c_str();
  }
}

// One call for each set of inputs. Each keeps outputs of its own, so that no cache absorbs them.
struct RecordedCalls {
  Device* device;
  Device* callers_memory;
  std::vector<std::vector<Tensor>> in;
  std::vector<std::vector<Tensor>> out;
  std::unique_ptr<Plan> plan;
};

std::optional<RecordedCalls>& recorded() {
  static auto* calls = new std::optional<RecordedCalls>;  // a driver may be gone at exit
  return *calls;
}

}  // namespace

// Replaces the `count` inputs in `arrays` with the outputs, which live until the next call.
extern "C" const char* call_public(const char* request, Array* arrays, int64_t count) {
  static std::vector<Tensor> out;
  return message_of([&] {
    std::vector<Tensor> in(count);
    for (int64_t i = 0; i < count; ++i) in[i] = borrowed(arrays[i], host());
    out.clear();
    out = call_named(Json::parse(request, "the request"), in);
    describe_all(out, arrays, count);
  });
}

// Records a call on a GPU for each of `sets` groups of `count` inputs, and replaces the first group
// with its outputs. Inputs lie on the device that the request calls "memory", and are copied if
// that is not its "device".
extern "C" const char* record_public(const char* text, Array* arrays, int64_t count, int64_t sets) {
  return message_of([&] {
    const Json request = Json::parse(text, "the request");
    RecordedCalls& calls = recorded().emplace(RecordedCalls{
        &open_device(request["device"].text()), &open_device(request["memory"].text())});
    calls.in.resize(sets);
    for (int64_t i = 0; i < sets * count; ++i) {
      calls.in[i / count].push_back(borrowed(arrays[i], *calls.callers_memory).on(*calls.device));
    }
    call_named(request, calls.in[0]);  // whatever is set up once stays out of the plan
    calls.device->synchronize();
    calls.plan = calls.device->record([&] {
      for (const auto& in : calls.in) calls.out.push_back(call_named(request, in));
    });
    describe_all(calls.out[0], arrays, count);
  });
}

// Returns once the device has finished.
extern "C" const char* replay_public(int64_t times) {
  return message_of([&] {
    for (int64_t i = 0; i < times; ++i) recorded()->plan->replay();
    recorded()->device->synchronize();
  });
}

// Copies within a card as if on the caller's stream, and does not wait.
extern "C" const char* copy_on_stream(const char* card, void* stream, std::byte* target,
                                      const std::byte* source, int64_t bytes) {
  return message_of([&] {
    Device& device = open_device(card);
    device.follow_stream(stream);
    device.copy_within(target, source, bytes);
    device.precede_stream(stream);
  });
}

// Copies from an output of the recorded calls to the caller's memory.
extern "C" const char* fetch_output(std::byte* target, const std::byte* source, int64_t bytes) {
  return message_of([&] {
    Device& device = *recorded()->device;
    if (recorded()->callers_memory->is_host()) return device.copy_out(target, source, bytes);
    device.copy_within(target, source, bytes);
    device.synchronize();
  });
}

}  // namespace sprat
