#include "sprat/io/safetensors_writer.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <vector>

#include "sprat/base/atomic_file.h"
#include "sprat/base/error.h"
#include "sprat/base/json.h"
#include "sprat/base/sizes.h"
#include "sprat/ops/arithmetic.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

std::string stored_type_name(DType type) {
  std::string name(name_of(type));
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return name;
}

}  // namespace

void write_safetensors(const std::string& path, const std::map<std::string, Tensor>& tensors,
                       const std::map<std::string, std::string>& metadata) {
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  // With the widest types first, every element is aligned although there are no gaps.
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& named) { return size_of(named.second.type()); });

  std::vector<std::string> facts;
  facts.reserve(metadata.size());
  for (const auto& [key, value] : metadata)
    facts.push_back(json_quote(key) + ":" + json_quote(value));
  std::string header = formatted(R"({{"__metadata__":{{{}}})", join(facts, ","));
  for (int64_t offset = 0; const auto& [name, tensor] : ordered) {
    if (!tensor.defined() || (!tensor.contiguous() && tensor.type() != DType::f32)) {
      fail(Fault::argument, "cannot write {}: {} should be f32 or contiguous", path, name);
    }
    header += formatted(R"(,{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                        json_quote(name), stored_type_name(tensor.type()),
                        join(tensor.shape().sizes(), ","), offset, offset + tensor.bytes());
    offset += tensor.bytes();
  }
  header += '}';
  const uint64_t size = round_up(std::ssize(header), sizeof size);
  header.resize(size, ' ');

  AtomicFile file(path);
  file.append({reinterpret_cast<const char*>(&size), sizeof size});
  file.append(header);
  for (const auto& [name, tensor] : ordered) {
    const Tensor local = (tensor.contiguous() ? tensor : ops::dense(tensor)).on(host());
    file.append({local.data<char>(), static_cast<size_t>(local.bytes())});
  }
  file.commit();
}

}  // namespace sprat
