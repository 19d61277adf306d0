#include "sprat/ops/call.h"

#include <algorithm>
#include <typeinfo>
#include <unordered_map>

#include "sprat/base/error.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/ops/registry.h"
#include "sprat/ops/tape.h"

namespace sprat {
namespace {

// All that the choice of a kernel may depend on.
using Signature = std::vector<int64_t>;

struct SignatureHash {
  size_t operator()(const Signature& signature) const {
    uint64_t hash = 0;
    for (const int64_t word : signature) hash = hash * 0x9E3779B97F4A7C15 + word;
    return hash;
  }
};

void describe(const Operator& op, Inputs in, Signature& signature) {
  const auto address = [](const auto& object) { return reinterpret_cast<intptr_t>(&object); };
  signature.clear();
  signature.push_back(address(typeid(op)));
  for (const int64_t setting : op.settings()) signature.push_back(setting);
  for (const Operand& input : in) {
    signature.push_back(input.present() ? address(input.device()) : 0);
    if (!input.present()) continue;
    signature.push_back(input.is_weight() ? address(input.weight().format())
                                          : static_cast<int64_t>(input.tensor().type()));
    signature.push_back(input.is_weight() && input.weight().packed());
    signature.push_back(static_cast<int64_t>(input.shape().rank()));
    for (const int64_t size : input.shape().sizes()) signature.push_back(size);
  }
}

void expect_one_device(const Operator& op, Inputs in) {
  for (const Operand& input : in) {
    if (!input.present() || &input.device() == &in.front().device()) continue;
    fail(Fault::argument, "{}: the inputs should be on one device, not on {} and {}", op.name(),
         in.front().device().name(), input.device().name());
  }
}

struct Prepared {
  std::vector<TensorType> outputs;
  Kernel kernel;
};

// One for each thread, so that a call takes no lock.
class PreparedCalls {
 public:
  // Shared, because a kernel that is made of other calls may empty the table while it runs.
  std::shared_ptr<const Prepared> find(const Operator& op, Inputs in, std::string_view algorithm) {
    if (const uint64_t now = registry().revision(); now != revision_ || table_.size() > most) {
      table_.clear();
      revision_ = now;
    }
    describe(op, in, signature_);
    signature_.insert(signature_.end(), algorithm.begin(), algorithm.end());
    if (const auto known = table_.find(signature_); known != table_.end()) return known->second;

    Signature signature = signature_;
    auto prepared = std::make_shared<Prepared>();
    prepared->outputs = op.infer(in);
    expect_one_device(op, in);
    prepared->kernel = registry().prepare(op, in, algorithm);
    table_.emplace(std::move(signature), prepared);
    return prepared;
  }

 private:
  static constexpr size_t most = 1 << 14;

  std::unordered_map<Signature, std::shared_ptr<const Prepared>, SignatureHash> table_;
  Signature signature_;
  uint64_t revision_ = 0;
};

bool is_strided(const Operand& input) { return input.is_tensor() && !input.tensor().contiguous(); }

std::vector<Tensor> call_on_copies(const Operator& op, Inputs in, std::string_view algorithm) {
  std::vector<Tensor> copies(in.size());
  std::vector<Operand> operands(in.begin(), in.end());
  for (size_t i = 0; i < in.size(); ++i) {
    if (!is_strided(in[i])) continue;
    if (op.writes(i)) fail(Fault::argument, "{} cannot write to a strided view", op.name());
    operands[i] = copies[i] = ops::cloned(in[i].tensor());
  }
  return call(op, operands, algorithm);
}

}  // namespace

std::vector<Tensor> call(const Operator& op, Inputs in, std::string_view algorithm) {
  if (std::ranges::any_of(in, is_strided) && !op.takes_strides()) {
    return call_on_copies(op, in, algorithm);
  }
  if (Tape::records(in)) return Tape::record(op, in, algorithm);
  thread_local PreparedCalls calls;
  const auto prepared = calls.find(op, in, algorithm);
  std::vector<Tensor> out;
  out.reserve(prepared->outputs.size());
  for (const auto& [type, shape] : prepared->outputs) {
    out.emplace_back(type, shape, in.front().device());
  }
  prepared->kernel(in, out);
  return out;
}

}  // namespace sprat
