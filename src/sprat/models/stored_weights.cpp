#include "sprat/models/stored_weights.h"

#include <algorithm>

#include "sprat/base/error.h"
#include "sprat/base/machine.h"
#include "sprat/models/row_converter.h"

namespace sprat {
namespace {

Sizes leading_sizes(const Rows& rows) {
  return rows.stack != 0 ? Sizes{rows.stack, rows.total / rows.stack} : Sizes{rows.total};
}

const Format& unrounded(const Format& stored) {
  return stored.widened_to != nullptr ? *stored.widened_to : stored;
}

}  // namespace

StoredWeights::StoredWeights(TensorSet tensors, DecoderSpec spec, Options options)
    : tensors_(std::move(tensors)), spec_(std::move(spec)), options_(options) {
  for (const auto& [name, view] : tensors_.stored()) {
    if (!view.dispensable) unused_.insert(name);
  }
}

Decoder StoredWeights::build_decoder() {
  Decoder decoder(spec_, *this, options_.placement);
  expect_all_used();
  return decoder;
}

void StoredWeights::expect_all_used() const {
  if (unused_.empty()) return;
  fail(Fault::unsupported,
       "{} holds {}{}, which its settings give no use; check its config, or choose another model",
       tensors_.source(), *unused_.begin(),
       unused_.size() > 1 ? formatted(" and {} other tensors", unused_.size() - 1) : "");
}

TensorView StoredWeights::Request::wanted() const {
  Sizes shape = {rows.count()};
  if (held != nullptr || stays_in_file()) shape.push_back(whole.columns());
  return picked(source(), shape, [rows = rows](int64_t row) { return rows.stored_row(row); });
}

StoredWeights::Request& StoredWeights::record(const std::string& name, const Rows& rows,
                                              const Sizes& shape, Sensitivity sensitivity) {
  TensorView whole = tensors_.at(name, shape);
  if (whole.role.empty()) whole.role = name;
  unused_.erase(tensors_.naming().stored_name(name));
  return requests_.emplace_back(Request{name, rows, std::move(whole), sensitivity});
}

const Format& StoredWeights::format_to_hold(const Request& request) const {
  const Format& stored = *request.source().format;
  if (options_.mix != nullptr && request.sensitivity != Sensitivity::exact && !stored.quantised()) {
    const Format* wanted =
        options_.mix->format_for(request.whole.role, request.whole.columns(), spec_);
    if (wanted != nullptr) return *wanted;
  }
  return unrounded(stored);
}

StoredWeights::Request& StoredWeights::record_matrix(const std::string& name, const Rows& rows,
                                                     int64_t columns, Sensitivity sensitivity) {
  Sizes shape = leading_sizes(rows);
  shape.push_back(columns);
  return record(name, rows, shape, sensitivity);
}

Weight StoredWeights::matrix(const std::string& name, const Rows& rows, int64_t columns,
                             Sensitivity sensitivity) {
  return hold(record_matrix(name, rows, columns, sensitivity));
}

SortedMatrix StoredWeights::sorted_matrix(const std::string& name, const Rows& rows,
                                          int64_t columns, Sensitivity sensitivity) {
  Request& request = record_matrix(name, rows, columns, sensitivity);
  request.sorted = request.whole.sorted != nullptr;
  const Weight weight = hold(request);
  if (!request.sorted || options_.dry_run) return {weight};
  std::vector<int32_t> order = request.whole.sorted->order();
  if (order != last_order_ || &last_order_tensor_.device() != &weight.device()) {
    last_order_ = std::move(order);
    last_order_tensor_ = Tensor::of(last_order_, weight.device());
  }
  return {weight, last_order_tensor_};
}

Weight StoredWeights::hold(Request& request) {
  const Rows& rows = request.rows;
  const int64_t columns = request.whole.columns();
  const Format& stored = *request.source().format;
  summary_.parameters += rows.count() * columns;
  Device& device = options_.placement.of_tensor(spec_, request.name);
  if (request.stays_in_file()) {
    request.bytes = Weight::packed_bytes(unrounded(stored), rows.count(), columns);
    if (!device.is_host()) return pack(request, unrounded(stored), device);
    const StoredTensor& tensor = *request.whole.sources.front();
    return Weight::unpacked(stored, rows.total, columns,
                            {tensor.file, const_cast<std::byte*>(tensor.bytes.data())});
  }

  const Format& held = *(request.held = &format_to_hold(request));
  const int64_t bytes = Weight::packed_bytes(held, rows.count(), columns);
  request.bytes = bytes;
  summary_.bytes += bytes;
  summary_.formats[held.name] += bytes;
  if (&held != &stored && &held != stored.widened_to) summary_.quantised_from.insert(stored.name);
  if (options_.dry_run) return {};
  if (!options_.packed.empty()) return options_.packed[packed_taken_++].on(device);
  return pack(request, held, device);
}

Weight StoredWeights::pack(const Request& request, const Format& held, Device& device) {
  const int64_t columns = request.whole.columns();
  if (!device.is_host() && request.bytes > staging_bytes_) {
    staging_bytes_ = request.bytes;
    staging_ = host().allocate(staging_bytes_, Lifetime::sparse);
  }
  const Buffer panels =
      device.is_host() ? host().allocate(request.bytes, Lifetime::model) : staging_;
  const Weight weight(held, request.rows.count(), columns, panels);
  if (options_.locked && device.is_host()) {
    lock_in_memory({panels.get(), static_cast<size_t>(weight.bytes())});
  }
  const RowConverter source(request.wanted());
  source.for_each_slice([&](int64_t first, int64_t count) {
    source.pack(held, first, count, panels.get() + Weight::packed_bytes(held, first, columns));
  });
  return weight.on(device);
}

Tensor StoredWeights::vector(const std::string& name, const Rows& rows) {
  Request& request = record(name, rows, leading_sizes(rows), Sensitivity::exact);
  request.bytes = formats::f32.bytes(rows.count());
  summary_.parameters += rows.count();
  summary_.bytes += request.bytes;
  if (options_.dry_run) return Tensor::of(std::vector<float>(rows.count()));
  return Tensor::of(request.wanted().floats(), options_.placement.of_tensor(spec_, name));
}

void StoredWeights::add_adapters(std::span<const Adapter> adapters) {
  adapters_ = adapters;
  for (const Adapter& adapter : adapters) summary_.bytes += adapter.bytes({}, spec_, true);
}

std::vector<LoraPair> StoredWeights::lora_pairs(const std::string& module, const Rows& rows,
                                                int64_t columns) {
  adaptable_.push_back({module, rows, columns});
  const auto adapts = [&](const Adapter& adapter) { return adapter.adapts(module); };
  if (std::ranges::none_of(adapters_, adapts)) return {};
  std::vector<LoraPair> pairs;
  pairs.reserve(adapters_.size());
  for (const Adapter& adapter : adapters_) pairs.push_back(adapter.pair(module, rows));
  return pairs;
}

WeightShares StoredWeights::shares(const Placement& placement) const {
  WeightShares shares;
  for (const Adapter& adapter : adapters_) {
    shares.cpu += adapter.bytes(placement, spec_, true);
    shares.gpu += adapter.bytes(placement, spec_, false);
  }
  for (const Request& request : requests_) {
    if (!placement.of_tensor(spec_, request.name).is_host()) {
      shares.gpu += request.bytes;
    } else if (!request.stays_in_file()) {
      shares.cpu += request.bytes;
    }
  }
  return shares;
}

std::vector<const MappedFile*> StoredWeights::files() const {
  std::map<std::string_view, const MappedFile*> by_path;
  for (const auto& [name, view] : tensors_.stored()) {
    for (const StoredTensor* tensor : view.sources)
      by_path[tensor->file->path()] = tensor->file.get();
  }
  std::vector<const MappedFile*> files;
  files.reserve(by_path.size());
  for (const auto& [path, file] : by_path) files.push_back(file);
  return files;
}

}  // namespace sprat
