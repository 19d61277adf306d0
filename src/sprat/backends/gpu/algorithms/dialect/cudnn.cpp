// NVIDIA's convolutions. The library is opened when one of them is first named, and its interface
// is declared here, so that neither building nor running needs it. Only cuDNN's older interface
// lets a caller name an algorithm.
#include <algorithm>
#include <map>
#include <mutex>

#include "sprat/backends/gpu/algorithms/dialect/dialect.h"
#include "sprat/backends/gpu/algorithms/image_operands.h"
#include "sprat/base/error.h"
#include "sprat/base/shared_library.h"
#include "sprat/ops/availability.h"

namespace sprat::gpu {
namespace {
namespace cudnn {

// The values of the library's enums.
enum Method {
  heuristic = -1,  // ours
  implicit_gemm = 0,
  implicit_precomp_gemm = 1,
  gemm = 2,
  fft = 4,
  fft_tiling = 5,
  winograd = 6,
  winograd_nonfused = 7,
  method_count = 8
};
constexpr int data_f32 = 0;
constexpr int data_f64 = 1;
constexpr int channels_first = 0;
constexpr int cross_correlation = 1;
constexpr int fma_math = 3;  // which rules out TF32

constexpr bool means_unsupported(int status) { return status / 1000 == 3; }

struct Suggestion {
  Method method;
  int status;
  float time;
  size_t workspace_bytes;
  int determinism;
  int math;
  int reserved[3];
};

// A copy that the process has loaded already, such as PyTorch's, is found by this name.
const SharedLibrary& library() {
  static const SharedLibrary opened({"libcudnn.so.9"}, unavailable("cuDNN 9 is not installed"));
  return opened;
}

// The arguments must have exactly the types of the function's parameters.
template <class... Arguments>
int status_of(const std::string& name, Arguments... arguments) {
  return library().function<int(Arguments...)>(name.c_str())(arguments...);
}

void check(int status, std::string_view name) {
  if (status == 0) return;
  fail(Fault::unsupported, "{} failed with {}", name,
       library().function<const char*(int)>("cudnnGetErrorString")(status));
}

template <class... Arguments>
void run(const std::string& name, Arguments... arguments) {
  check(status_of(name, arguments...), name);
}

using Descriptor = std::shared_ptr<void>;

Descriptor new_descriptor(std::string_view kind) {
  auto* destroy =
      library().function<int(void*)>(formatted("cudnnDestroy{}Descriptor", kind).c_str());
  void* created = nullptr;
  run(formatted("cudnnCreate{}Descriptor", kind), &created);
  return {created, destroy};
}

// The sole use of a card's handle, while it lives. The card must be the calling thread's. Handles
// are never destroyed, as back ends never unload.
class Handle {
 public:
  explicit Handle(const Queue& queue) {
    static std::mutex mutex;
    static std::map<int, void*> handles;
    lock_ = std::unique_lock(mutex);
    void*& handle = handles[queue.card->index];
    if (handle == nullptr) run("cudnnCreate", &handle);
    handle_ = handle;
  }

  void* get() const { return handle_; }

 private:
  std::unique_lock<std::mutex> lock_;
  void* handle_;
};

// Any other padding is done before the library is called.
bool can_pad(const ops::ConvShape& shape) {
  return std::ranges::all_of(std::array{shape.down, shape.across}, [](const ops::ConvAxis& axis) {
    return axis.before == axis.after && (axis.before == 0 || axis.mode == ops::PaddingMode::zeros);
  });
}

// A convolution of contiguous tensors, as the library sees it.
class Convolution {
 public:
  Convolution(const ops::ConvShape& shape, DType type) : is_f64_(type == DType::f64) {
    const int data = is_f64_ ? data_f64 : data_f32;
    const auto describe = [&](const char* setter, const Descriptor& target, int first, int second,
                              const Shape& sizes) {
      kernel_int(sizes.count());
      run(setter, target.get(), first, second, kernel_int(sizes[0]), kernel_int(sizes[1]),
          kernel_int(sizes[2]), kernel_int(sizes[3]));
    };
    const bool pads = can_pad(shape);
    const auto size = [&](const ops::ConvAxis& axis) {
      return pads ? axis.size : axis.padded_size();
    };
    const int64_t items = std::max<int64_t>(shape.items, 1);  // it takes no empty tensor
    describe("cudnnSetTensor4dDescriptor", x_, channels_first, data,
             {items, shape.channels, size(shape.down), size(shape.across)});
    describe("cudnnSetTensor4dDescriptor", result_, channels_first, data,
             {items, shape.filters, shape.down.outputs(), shape.across.outputs()});
    describe("cudnnSetFilter4dDescriptor", weight_, data, channels_first,
             {shape.filters, shape.group_channels(), shape.down.taps, shape.across.taps});
    run("cudnnSetConvolution2dDescriptor", settings_.get(), pads ? shape.down.before : 0,
        pads ? shape.across.before : 0, shape.down.stride, shape.across.stride, shape.down.dilation,
        shape.across.dilation, cross_correlation, data);
    run("cudnnSetConvolutionGroupCount", settings_.get(), kernel_int(shape.groups));
    run("cudnnSetConvolutionMathType", settings_.get(), fma_math);
  }

  /// Returns false if the library cannot compute it that way.
  bool choose(const Handle& handle, Method method) {
    if (method == heuristic) return choose_suggested(handle);
    const std::string name = "cudnnGetConvolutionForwardWorkspaceSize";
    const int status = status_of(name, handle.get(), x_.get(), weight_.get(), settings_.get(),
                                 result_.get(), method, &workspace_bytes_);
    if (means_unsupported(status)) return false;
    check(status, name);
    method_ = method;
    return true;
  }

  void compute(const Queue& queue, const Tensor& x, const Tensor& weight,
               const Tensor& result) const {
    static constexpr float narrow[] = {0, 1};
    static constexpr double wide[] = {0, 1};
    const auto scalar = [&](int value) -> const void* {
      if (is_f64_) return &wide[value];
      return &narrow[value];
    };
    const Tensor workspace(DType::i8, {static_cast<int64_t>(workspace_bytes_)}, x.device());
    const Handle handle(queue);
    run("cudnnSetStream", handle.get(), queue.stream);
    run("cudnnConvolutionForward", handle.get(), scalar(1), x_.get(), x.data<void>(), weight_.get(),
        weight.data<void>(), settings_.get(), method_, workspace.data<void>(), workspace_bytes_,
        scalar(0), result_.get(), result.data<void>());
  }

 private:
  // They come best first, and each may come once for each kind of arithmetic. Ours stays as it is.
  bool choose_suggested(const Handle& handle) {
    constexpr size_t most_workspace = size_t{1} << 30;
    constexpr int most = 2 * method_count;
    Suggestion suggestions[most] = {};
    int count = 0;
    run("cudnnGetConvolutionForwardAlgorithm_v7", handle.get(), x_.get(), weight_.get(),
        settings_.get(), result_.get(), most, &count, &suggestions[0]);
    return std::any_of(suggestions, suggestions + count, [&](const Suggestion& each) {
      return each.status == 0 && choose(handle, each.method) && workspace_bytes_ <= most_workspace;
    });
  }

  Descriptor x_ = new_descriptor("Tensor");
  Descriptor weight_ = new_descriptor("Filter");
  Descriptor result_ = new_descriptor("Tensor");
  Descriptor settings_ = new_descriptor("Convolution");
  bool is_f64_;
  Method method_ = implicit_gemm;
  size_t workspace_bytes_ = 0;
};

// Throws if the library is missing, or cannot compute the call that way.
Convolution planned(Method method, const ops::Conv2d& op, Inputs in) {
  Convolution convolution(op.shape(in), in[op.x].tensor().type());
  const Handle handle(device_of(in).queue());
  if (convolution.choose(handle, method)) return convolution;

  // Every algorithm takes this shape, unless the card lacks it, as Hopper lacks `winograd`.
  const ops::Sliding same = {.before = 1, .after = 1};
  const ops::ConvShape usual =
      ops::ConvSettings{same, same}.shape(op.id, {1, 32, 16, 16}, {32, 32, 3, 3});
  throw Error(Fault::unsupported,
              Convolution(usual, DType::f32).choose(handle, method)
                  ? "cuDNN's algorithm does not take this shape, these settings or this type"
                  : unavailable("cuDNN lacks this algorithm on this card"));
}

// The library's kernels load 16 bytes at a time.
bool can_address(const Tensor& tensor) {
  return tensor.contiguous() && reinterpret_cast<uintptr_t>(tensor.data<void>()) % 16 == 0;
}

Tensor addressable(const Queue& queue, const Tensor& images) {
  if (can_address(images)) return images;
  Tensor copy(images.type(), images.shape(), images.device());
  scale_channels(queue, {.x = images_view(images), .result = images_view(copy)});
  return copy;
}

Tensor input_for(const Queue& queue, const Tensor& x, const ops::ConvShape& shape) {
  if (can_pad(shape)) return addressable(queue, x);
  Tensor padded = new_padded(x, shape);
  pad_images(queue,
             {images_view(x), images_view(padded), conv_axis(shape.down), conv_axis(shape.across)});
  return padded;
}

void convolve(const Convolution& convolution, const ops::Conv2d& op, Inputs in, Outputs out) {
  const Tensor result = op.images(out);
  if (result.shape().count() == 0) return;
  const Queue queue = device_of(in).queue();
  const bool is_in_place = can_address(result);
  const Tensor sums = is_in_place ? result : Tensor(result.type(), result.shape(), result.device());
  convolution.compute(queue, input_for(queue, in[op.x].tensor(), op.shape(in)),
                      addressable(queue, in[op.weight].tensor()), sums);
  const bool has_epilogue =
      in[op.bias].present() || in[op.addend].present() || op.options.rectifier != Rectifier::none;
  if (is_in_place && !has_epilogue) return;
  scale_channels(queue, {.x = images_view(sums),
                         .epilogue = conv_epilogue(op, in, result.shape()),
                         .result = images_view(result)});
}

Algorithm algorithm_of(const std::string& name, Method method) {
  const auto prepare = [method](const Operator& asked, Inputs types) -> Kernel {
    const auto& op = static_cast<const ops::Conv2d&>(asked);
    return [op, convolution = planned(method, op, types)](Inputs in, Outputs out) {
      convolve(convolution, op, in, out);
    };
  };
  const auto objection = [method](const Operator& op, Inputs in) -> Objection {
    try {
      planned(method, static_cast<const ops::Conv2d&>(op), in);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  return {.op = std::string(ops::Conv2d::id),
          .name = name,
          .device = device_kind,
          .numerics = {.tag = "cuDNN, " + name, .batch_invariant = false},
          .prepare = prepare,
          .objection = objection,
          .suits = [](const Operator&, Inputs) { return false; }};
}

}  // namespace cudnn
}  // namespace

void add_cudnn(Algorithms& all) {
  if (device_kind != DeviceKind::cuda) return;
  all.push_back(cudnn::algorithm_of("fft", cudnn::fft));
  all.push_back(cudnn::algorithm_of("fft_tiling", cudnn::fft_tiling));
  all.push_back(cudnn::algorithm_of("gemm", cudnn::gemm));
  all.push_back(cudnn::algorithm_of("cudnn_implicit_gemm", cudnn::implicit_gemm));
  all.push_back(cudnn::algorithm_of("implicit_precomp_gemm", cudnn::implicit_precomp_gemm));
  all.push_back(cudnn::algorithm_of("winograd", cudnn::winograd));
  all.push_back(cudnn::algorithm_of("winograd_nonfused", cudnn::winograd_nonfused));
  all.push_back(cudnn::algorithm_of("guess", cudnn::heuristic));
}

}  // namespace sprat::gpu
