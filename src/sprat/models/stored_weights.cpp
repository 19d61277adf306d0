#include "sprat/models/stored_weights.h"

#include <algorithm>
#include <cstring>

#include "sprat/base/error.h"
#include "sprat/base/thread_pool.h"

namespace sprat {
namespace {

// The columns of `tensor` that `rows` names, as a row-major matrix.
template <class Element>
Buffer transpose(const StoredTensor& tensor, const Rows& rows, int64_t columns) {
  constexpr size_t size = sizeof(Element);
  constexpr int64_t tile = 16;
  Buffer result = host().allocate(rows.count * columns * size, Lifetime::step);
  parallel_ranges(rows.count, tile, [&](int64_t first, int64_t end) {
    for (int64_t column = 0; column < columns; ++column) {
      const std::byte* source = tensor.bytes.data() + (column * rows.total + rows.first) * size;
      for (int64_t row = first; row < end; ++row) {
        std::memcpy(result.get() + (row * columns + column) * size, source + row * size, size);
      }
    }
  });
  return result;
}

std::string readable_formats() {
  std::vector<std::string_view> names;
  for (const Format* format : all_formats()) {
    if (format->readable()) names.push_back(format->name);
  }
  return join(names);
}

}  // namespace

StoredWeights::StoredWeights(std::span<const StoredTensor> tensors, TensorNaming naming,
                             std::string source, Options options)
    : naming_(std::move(naming)), source_(std::move(source)), options_(options) {
  bool prefixed = tensors.empty();
  for (const StoredTensor& tensor : tensors) {
    tensors_[tensor.name] = &tensor;
    prefixed |= tensor.name.starts_with(naming_.prefix);
    const auto ends_name = [&](std::string_view ending) { return tensor.name.ends_with(ending); };
    if (std::ranges::none_of(naming_.ignored, ends_name)) unused_.insert(tensor.name);
  }
  if (!prefixed) naming_.prefix = "";
}

// A name is "MODULE.SUFFIX" or "layers.N.MODULE.SUFFIX".
std::string StoredWeights::stored_name(const std::string& name) const {
  constexpr std::string_view layers = "layers.";
  std::string result(name.starts_with("lm_head.") ? "" : naming_.prefix);
  size_t start = 0;
  if (name.starts_with(layers)) {
    start = name.find('.', layers.size()) + 1;
    result.append(naming_.layers).append(name, layers.size(), start - layers.size());
  }
  const size_t suffix = name.rfind('.');
  std::string_view module = std::string_view(name).substr(start, suffix - start);
  for (const auto& [ours, theirs] : naming_.modules) {
    if (ours != module) continue;
    module = theirs;
    break;
  }
  return result.append(module).append(name, suffix);
}

bool StoredWeights::has(const std::string& name) const {
  return tensors_.contains(stored_name(name));
}

const StoredTensor& StoredWeights::take(const std::string& name,
                                        const std::vector<int64_t>& shape) {
  const auto entry = tensors_.find(stored_name(name));
  if (entry == tensors_.end()) {
    fail(Fault::file, "{} lacks the tensor {}; download or convert the whole model again", source_,
         stored_name(name));
  }
  const StoredTensor& tensor = *entry->second;
  if (tensor.shape != shape) {
    fail(Fault::file,
         "{}: {} has the shape [{}], but the model's settings call for [{}]; "
         "download or convert the model again",
         source_, tensor.name, join(tensor.shape), join(shape));
  }
  if (tensor.format == nullptr || !tensor.format->readable()) {
    fail(Fault::unsupported, "{}: {} is stored as {}, which sprat cannot read; use a file in {}",
         source_, tensor.name, tensor.type, readable_formats());
  }
  unused_.erase(tensor.name);
  return tensor;
}

int64_t StoredWeights::stored_row(const Rows& rows, int64_t row) const {
  if (!naming_.paired_rows || rows.rotated_head == 0) return rows.first + row;
  const int64_t within = row % rows.rotated_head;
  const int64_t half = rows.rotated_head / 2;
  return rows.first + row - within + within % half * 2 + within / half;
}

const Format& StoredWeights::held_format(const Format& stored, int64_t columns,
                                         Sensitivity sensitivity) const {
  if (stored.widened_to != nullptr) return *stored.widened_to;
  if (options_.quantise == nullptr || stored.quantised() || sensitivity == Sensitivity::exact) {
    return stored;
  }
  const Format& wanted = sensitivity == Sensitivity::high ? formats::q8_0 : *options_.quantise;
  return columns % wanted.block_values == 0 ? wanted : stored;
}

Weight StoredWeights::matrix(const std::string& name, const Rows& rows, int64_t columns,
                             Sensitivity sensitivity) {
  const bool transposed = naming_.transposed && name.starts_with("layers.");
  const StoredTensor& tensor =
      transposed ? take(name, {columns, rows.total}) : take(name, {rows.total, columns});
  const Format& stored = *tensor.format;
  if (transposed && stored.block_bytes < 2) {
    fail(Fault::unsupported, "{}: sprat cannot transpose {}, which is stored as {}", source_,
         tensor.name, tensor.type);
  }
  const Format& held = held_format(stored, columns, sensitivity);

  const int64_t bytes = Weight::packed_bytes(held, rows.count, columns);
  summary_.parameters += rows.count * columns;
  summary_.bytes += bytes;
  summary_.formats[held.name] += bytes;
  if (held.quantised() && !stored.quantised()) summary_.quantised_from.insert(stored.name);
  if (options_.dry_run) return {};

  Buffer upright;
  if (transposed) {
    upright = (stored.block_bytes == 4 ? transpose<uint32_t> : transpose<uint16_t>)(tensor, rows,
                                                                                    columns);
  }
  Weight weight(held, rows.count, columns, [&](int64_t row, std::byte* scratch) {
    const std::byte* blocks =
        transposed ? upright.get() + row * stored.bytes(columns)
                   : tensor.bytes.data() + stored_row(rows, row) * stored.bytes(columns);
    if (&held == &stored) return blocks;
    auto* values = reinterpret_cast<float*>(scratch);
    std::byte* rounded = scratch + columns * sizeof(float);
    stored.decode(blocks, columns, values);
    held.encode(values, columns, rounded);
    return static_cast<const std::byte*>(rounded);
  });
  tensor.file->release(tensor.bytes);
  return weight;
}

Tensor StoredWeights::vector(const std::string& name, const Rows& rows) {
  const StoredTensor& tensor = take(name, {rows.total});
  std::vector<float> stored(rows.total);
  if (!options_.dry_run) tensor.format->decode(tensor.bytes.data(), rows.total, stored.data());
  std::vector<float> values(rows.count);
  for (int64_t row = 0; row < rows.count; ++row) values[row] = stored[stored_row(rows, row)];
  summary_.parameters += rows.count;
  summary_.bytes += formats::f32.bytes(rows.count);
  return Tensor::of(values);
}

bool StoredWeights::has_own_output() {
  const auto output = tensors_.find(stored_name("lm_head.weight"));
  const auto embedding = tensors_.find(stored_name("embed_tokens.weight"));
  if (output == tensors_.end() || embedding == tensors_.end()) return false;
  const StoredTensor& a = *output->second;
  const StoredTensor& b = *embedding->second;
  const bool copy =
      a.type == b.type && a.shape == b.shape &&
      (a.bytes.empty() || std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0);
  if (copy) unused_.erase(a.name);
  if (a.file) a.file->release(a.bytes);
  return !copy;
}

void StoredWeights::check_all_used() const {
  if (unused_.empty()) return;
  fail(Fault::unsupported,
       "{} holds {}{}, which its settings give no use; check its config, or choose another model",
       source_, *unused_.begin(),
       unused_.size() > 1 ? formatted(" and {} other tensors", unused_.size() - 1) : "");
}

}  // namespace sprat
