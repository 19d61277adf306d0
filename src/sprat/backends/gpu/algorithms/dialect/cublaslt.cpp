// NVIDIA's product, for comparison with ours. The library is opened when the algorithm is first
// named, and its interface is declared here, so that neither building nor running needs it.
#include <map>
#include <mutex>

#include "sprat/backends/gpu/algorithms/dialect/dialect.h"
#include "sprat/base/error.h"
#include "sprat/base/shared_library.h"
#include "sprat/ops/availability.h"
#include "sprat/ops/gemm.h"

namespace sprat::gpu {
namespace {
namespace cublas {

// The values of the library's enums.
enum DataType { real_f32 = 0, real_f16 = 2, real_bf16 = 14 };
enum ProductSetting { transposes_a = 3, transposes_b = 4 };
enum LayoutSetting { batch_count = 5, batch_stride = 6 };
enum SearchSetting { workspace_limit = 1, reductions = 3, alignment_of_a = 5 };
constexpr int compute_in_f32 = 68;
constexpr uint32_t reduce_in_compute_type = 2;

struct Suggestion {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

const SharedLibrary& library() {
  static const SharedLibrary opened({"libcublasLt.so.13", "libcublasLt.so.12"},
                                    unavailable("cuBLASLt is not installed"));
  return opened;
}

// The arguments must have exactly the types of the function's parameters.
template <class... Arguments>
void run(const std::string& name, Arguments... arguments) {
  const int status = library().function<int(Arguments...)>(name.c_str())(arguments...);
  if (status != 0) fail(Fault::unsupported, "{} failed with status {}", name, status);
}

// One of the library's descriptors, whose functions' names all begin alike.
class Descriptor {
 public:
  template <class... Arguments>
  explicit Descriptor(std::string_view kind, Arguments... arguments)
      : prefix_(formatted("cublasLt{}", kind)),
        handle_(nullptr, library().function<int(void*)>((prefix_ + "Destroy").c_str())) {
    void* created = nullptr;
    run(prefix_ + "Create", &created, arguments...);
    handle_.reset(created);
  }

  template <class T>
  void set(int setting, T value) const {
    run(prefix_ + "SetAttribute", get(), setting, &value, sizeof value);
  }

  void* get() const { return handle_.get(); }

 private:
  std::string prefix_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

// The card must be the calling thread's. Handles are never destroyed, as back ends never unload.
void* handle_for(const Card& card) {
  static std::mutex mutex;
  static std::map<int, void*> handles;
  const std::scoped_lock lock(mutex);
  void*& handle = handles[card.index];
  if (handle == nullptr) run("cublasLtCreate", &handle);
  return handle;
}

// A batch of matrices as the library sees them. Its columns are contiguous, so it takes ours for
// their transposes, and computes bᵀ · aᵀ.
class Operand {
 public:
  explicit Operand(const Tensor& tensor)
      : tensor_(is_expressible(tensor) ? tensor : contiguous_copy(tensor)),
        last_(tensor.shape().rank() - 1),
        transposed_(!has_lines(tensor_, last_, last_ - 1)),
        layout_("MatrixLayout", data_type(), size(transposed_ ? last_ - 1 : last_),
                size(transposed_ ? last_ : last_ - 1),
                tensor_.stride(transposed_ ? last_ : last_ - 1)) {
    const uint64_t count = tensor.shape().count() / (size(last_) * size(last_ - 1));
    layout_.set(batch_count, kernel_int(static_cast<int64_t>(count)));
    layout_.set(batch_stride, count > 1 ? tensor_.stride(last_ - 2) : 0);
  }

  void* data() const { return tensor_.data<void>(); }
  void* layout() const { return layout_.get(); }
  int32_t transposes() const { return transposed_ ? 1 : 0; }

  uint32_t alignment() const {
    const uintptr_t address = reinterpret_cast<uintptr_t>(data()) | 256;
    return static_cast<uint32_t>(address & -address);
  }

 private:
  static bool has_lines(const Tensor& tensor, size_t along, size_t across) {
    return tensor.stride(along) == 1 && tensor.stride(across) >= tensor.shape()[along];
  }

  static bool is_expressible(const Tensor& tensor) {
    const size_t last = tensor.shape().rank() - 1;
    for (size_t i = 0; i + 2 < last; ++i) {
      if (tensor.stride(i) != tensor.stride(i + 1) * tensor.shape()[i + 1]) return false;
    }
    return has_lines(tensor, last, last - 1) || has_lines(tensor, last - 1, last);
  }

  uint64_t size(size_t dimension) const { return tensor_.shape()[dimension]; }
  int data_type() const {
    if (tensor_.type() == DType::f32) return real_f32;
    return tensor_.type() == DType::f16 ? real_f16 : real_bf16;
  }

  Tensor tensor_;
  size_t last_;
  bool transposed_;
  Descriptor layout_;
};

}  // namespace cublas

void run_cublaslt(const ops::Gemm& op, Inputs in, Outputs out, const Queue& queue) {
  constexpr size_t workspace_bytes = 32 << 20;
  const auto inputs = op.expanded(in, out[0].shape());
  const cublas::Operand left(inputs[ops::Gemm::b]);
  const cublas::Operand right(inputs[ops::Gemm::a]);
  const cublas::Operand result(out[0]);
  const cublas::Descriptor product("MatmulDesc", cublas::compute_in_f32, int{cublas::real_f32});
  product.set(cublas::transposes_a, left.transposes());
  product.set(cublas::transposes_b, right.transposes());

  const cublas::Descriptor search("MatmulPreference");
  search.set(cublas::workspace_limit, uint64_t{workspace_bytes});
  search.set(cublas::reductions, cublas::reduce_in_compute_type);
  for (int setting = cublas::alignment_of_a; const auto* each : {&left, &right, &result, &result}) {
    search.set(setting++, each->alignment());
  }
  void* handle = cublas::handle_for(*queue.card);
  cublas::Suggestion best = {};
  int found = 0;
  cublas::run("cublasLtMatmulAlgoGetHeuristic", handle, product.get(), left.layout(),
              right.layout(), result.layout(), result.layout(), search.get(), 1, &best, &found);
  if (found == 0) fail(Fault::unsupported, "cuBLASLt has no kernel for this product");

  const Tensor workspace(DType::i8, {static_cast<int64_t>(best.workspace_bytes)}, device_of(in));
  const float beta = 0;
  cublas::run("cublasLtMatmul", handle, product.get(), &op.alpha, left.data(), left.layout(),
              right.data(), right.layout(), &beta, result.data(), result.layout(), result.data(),
              result.layout(), &best.algorithm, workspace.data<void>(), best.workspace_bytes,
              queue.stream);
}

Objection object_to_cublaslt(const Operator& asked, Inputs in) {
  using Op = ops::Gemm;
  try {
    cublas::library();
  } catch (const Error& error) {
    return error.what();
  }
  const auto& op = static_cast<const Op&>(asked);
  const DType type = in[Op::a].tensor().type();
  if (in[Op::b].tensor().type() != type || (op.type != type && op.type != DType::f32)) {
    return "a and b should have one type, and the result that type or f32";
  }
  if ((in[Op::c].present() && op.beta != 0) || in[Op::bias].present()) {
    return "it adds neither c nor a bias";
  }
  if (in[Op::a].shape().count() == 0 || in[Op::b].shape().count() == 0) {
    return "a and b should not be empty";
  }
  return {};
}

}  // namespace

void add_cublaslt(Algorithms& all) {
  if (device_kind != DeviceKind::cuda) return;
  Algorithm& algorithm = all.emplace_back(
      gpu_algorithm("cublaslt", {.tag = "cublaslt", .batch_invariant = false}, run_cublaslt));
  algorithm.objection = object_to_cublaslt;
  algorithm.suits = [](const Operator&, Inputs) { return false; };
}

}  // namespace sprat::gpu
