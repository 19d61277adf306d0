#include "sprat/models/stored_weights.h"

#include <algorithm>
#include <cstring>

#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/panel_layout.h"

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

}  // namespace

StoredWeights::StoredWeights(std::span<const StoredTensor> tensors, TensorNaming naming,
                             std::string source, DecoderSpec spec, Options options)
    : naming_(std::move(naming)),
      source_(std::move(source)),
      spec_(std::move(spec)),
      options_(options) {
  bool prefixed = tensors.empty();
  for (const StoredTensor& tensor : tensors) {
    tensors_[tensor.name] = &tensor;
    prefixed |= tensor.name.starts_with(naming_.prefix);
    const auto ends_name = [&](std::string_view ending) { return tensor.name.ends_with(ending); };
    if (std::ranges::none_of(naming_.ignored, ends_name)) unused_.insert(tensor.name);
  }
  if (!prefixed) naming_.prefix = "";
  // As in transformers, an output matrix that differs from the embedding wins over the setting.
  spec_.tied = spec_.tied && !has_own_output();
}

Decoder StoredWeights::build_decoder() {
  Decoder decoder(spec_, *this);
  check_all_used();
  return decoder;
}

bool StoredWeights::has(const std::string& name) const {
  return tensors_.contains(naming_.stored_name(name));
}

const StoredTensor& StoredWeights::take(const std::string& name,
                                        const std::vector<int64_t>& shape) {
  const auto entry = tensors_.find(naming_.stored_name(name));
  if (entry == tensors_.end()) {
    fail(Fault::file, "{} lacks the tensor {}; download or convert the whole model again", source_,
         naming_.stored_name(name));
  }
  const StoredTensor& tensor = *entry->second;
  if (tensor.shape != shape) {
    fail(Fault::file,
         "{}: {} has the shape [{}], but the model's settings call for [{}]; "
         "download or convert the model again",
         source_, tensor.name, join(tensor.shape), join(shape));
  }
  if (tensor.format == nullptr || !tensor.format->readable()) {
    fail(Fault::unsupported,
         "{}: {} is stored as {}, which sprat cannot read; use a float or a quantised model",
         source_, tensor.name, tensor.type);
  }
  unused_.erase(tensor.name);
  return tensor;
}

const Format& StoredWeights::held_format(const Request& request) const {
  const Format& stored = *request.stored;
  const Format* wanted = nullptr;
  if (options_.mix != nullptr && request.sensitivity != Sensitivity::exact) {
    wanted = options_.mix->format_for(request.name, request.columns, spec_);
  }
  if (wanted != nullptr) return *wanted;
  return stored.widened_to != nullptr ? *stored.widened_to : stored;
}

const StoredTensor& StoredWeights::take_matrix(const std::string& name, const Rows& rows,
                                               int64_t columns) {
  if (!is_transposed(name)) return take(name, {rows.total, columns});
  const StoredTensor& tensor = take(name, {columns, rows.total});
  if (tensor.format->block_bytes < 2) {
    fail(Fault::unsupported, "{}: sprat cannot transpose {}, which is stored as {}", source_,
         tensor.name, tensor.type);
  }
  return tensor;
}

StoredWeights::Matrix StoredWeights::read_matrix(const std::string& name, const Rows& rows,
                                                 int64_t columns) {
  Matrix matrix = {take_matrix(name, rows, columns), naming_, rows, columns};
  if (is_transposed(name)) {
    const bool wide = matrix.tensor.format->block_bytes == 4;
    matrix.upright =
        (wide ? transpose<uint32_t> : transpose<uint16_t>)(matrix.tensor, rows, columns);
  }
  return matrix;
}

const std::byte* StoredWeights::Matrix::row(int64_t index) const {
  const int64_t row_bytes = tensor.format->bytes(columns);
  return upright ? upright.get() + index * row_bytes
                 : tensor.bytes.data() + naming.stored_row(rows, index) * row_bytes;
}

void StoredWeights::Matrix::convert_row(int64_t index, const Format& format, float* scratch,
                                        std::byte* blocks) const {
  if (&format == tensor.format) {
    std::memcpy(blocks, row(index), format.bytes(columns));
    return;
  }
  tensor.format->decode(row(index), columns, scratch);
  format.encode(scratch, columns, blocks);
}

void StoredWeights::Matrix::pack(const Format& format, int64_t first, int64_t count,
                                 std::byte* panels) const {
  const auto read_row = [&](int64_t index, std::byte* scratch) -> const std::byte* {
    if (&format == tensor.format) return row(first + index);
    std::byte* rounded = scratch + columns * sizeof(float);
    convert_row(first + index, format, reinterpret_cast<float*>(scratch), rounded);
    return rounded;
  };
  Weight::pack(format, count, columns, read_row, panels);
}

void StoredWeights::Matrix::for_each_slice(FunctionRef<void(int64_t, int64_t)> work) const {
  constexpr int64_t slice_bytes = 32 << 20;
  const int64_t row_bytes = tensor.format->bytes(columns);
  const int64_t step = round_up(ceil_div(slice_bytes, row_bytes), panel_rows);
  for (int64_t first = 0; first < rows.count; first += step) {
    work(first, std::min(step, rows.count - first));
    release();
  }
}

Weight StoredWeights::matrix(const std::string& name, const Rows& rows, int64_t columns,
                             Sensitivity sensitivity) {
  const Format& stored = *take_matrix(name, rows, columns).format;
  requests_.push_back({name, rows, columns, &stored, sensitivity});
  const Format& held = held_format(requests_.back());

  const int64_t bytes = Weight::packed_bytes(held, rows.count, columns);
  summary_.parameters += rows.count * columns;
  summary_.bytes += bytes;
  summary_.formats[held.name] += bytes;
  if (&held != &stored && &held != stored.widened_to) summary_.quantised_from.insert(stored.name);
  if (options_.dry_run) return {};
  if (!options_.packed.empty()) return options_.packed[packed_taken_++];

  const Buffer panels = host().allocate(bytes, Lifetime::model);
  Weight weight(held, rows.count, columns, panels);
  if (options_.locked) lock_in_memory({panels.get(), static_cast<size_t>(bytes)});
  const Matrix source = read_matrix(name, rows, columns);
  source.for_each_slice([&](int64_t first, int64_t count) {
    source.pack(held, first, count, panels.get() + Weight::packed_bytes(held, first, columns));
  });
  return weight;
}

std::vector<const MappedFile*> StoredWeights::files() const {
  std::map<std::string_view, const MappedFile*> by_path;
  for (const auto& [name, tensor] : tensors_) by_path[tensor->file->path()] = tensor->file.get();
  std::vector<const MappedFile*> files;
  files.reserve(by_path.size());
  for (const auto& [path, file] : by_path) files.push_back(file);
  return files;
}

std::vector<float> StoredWeights::read_vector(const std::string& name, const Rows& rows) {
  const StoredTensor& tensor = take(name, {rows.total});
  std::vector<float> stored(rows.total);
  tensor.format->decode(tensor.bytes.data(), rows.total, stored.data());
  std::vector<float> values(rows.count);
  for (int64_t row = 0; row < rows.count; ++row)
    values[row] = stored[naming_.stored_row(rows, row)];
  return values;
}

Tensor StoredWeights::vector(const std::string& name, const Rows& rows) {
  requests_.push_back({name, rows, 0, take(name, {rows.total}).format, Sensitivity::exact});
  summary_.parameters += rows.count;
  summary_.bytes += formats::f32.bytes(rows.count);
  return Tensor::of(options_.dry_run ? std::vector<float>(rows.count) : read_vector(name, rows));
}

// Whether an output matrix is stored and is more than a copy of the embedding.
bool StoredWeights::has_own_output() {
  const auto output = tensors_.find(naming_.stored_name("lm_head.weight"));
  const auto embedding = tensors_.find(naming_.stored_name("embed_tokens.weight"));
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
