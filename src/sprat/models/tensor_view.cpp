#include "sprat/models/tensor_view.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "sprat/base/sizes.h"
#include "sprat/base/thread_pool.h"
#include "sprat/tensor/device.h"

namespace sprat {
namespace {

TensorView derived_from(const TensorView& source, Sizes shape, const Format& format) {
  return {.shape = std::move(shape),
          .format = &format,
          .sources = source.sources,
          .role = source.role,
          .dispensable = source.dispensable};
}

TensorView::Reader reader_of(std::shared_ptr<const void> memory, int64_t row_bytes) {
  return [memory = std::move(memory), row_bytes](int64_t row, std::byte* blocks) {
    std::memcpy(blocks, static_cast<const std::byte*>(memory.get()) + row * row_bytes, row_bytes);
  };
}

TensorView::Reader reader_of(std::vector<float> values, int64_t columns) {
  const auto kept = std::make_shared<const std::vector<float>>(std::move(values));
  return reader_of({kept, kept->data()}, formats::f32.bytes(columns));
}

TensorView as_f32(const TensorView& source) {
  if (source.format == &formats::f32) return source;
  TensorView view = derived_from(source, source.shape, formats::f32);
  view.open = [source]() -> TensorView::Reader {
    return [read = source.open(), &format = *source.format, columns = source.columns()](
               int64_t row, std::byte* target) {
      std::vector<std::byte> blocks(format.bytes(columns));
      std::vector<float> values(columns);
      read(row, blocks.data());
      format.decode(blocks.data(), columns, values.data());
      std::memcpy(target, values.data(), formats::f32.bytes(columns));
    };
  };
  return view;
}

template <class Element>
Buffer transpose_all(const TensorView& source) {
  constexpr int64_t tile = 32;
  const int64_t width = source.columns();
  const int64_t height = source.shape[source.shape.size() - 2];
  const Buffer result = host().allocate(source.rows() * source.row_bytes(), Lifetime::step);
  const TensorView::Reader read = source.open();
  const int64_t tiles = ceil_div(height, tile);
  parallel_for(source.rows() / height * tiles, [&](int64_t task) {
    const int64_t matrix = task / tiles;
    const int64_t first = task % tiles * tile;
    const int64_t count = std::min(tile, height - first);
    std::vector<Element> rows(count * width);
    for (int64_t i = 0; i < count; ++i) {
      read(matrix * height + first + i, reinterpret_cast<std::byte*>(&rows[i * width]));
    }
    Element* target = reinterpret_cast<Element*>(result.get()) + matrix * width * height + first;
    for (int64_t column = 0; column < width; ++column) {
      for (int64_t i = 0; i < count; ++i) target[column * height + i] = rows[i * width + column];
    }
  });
  return result;
}

// Null unless sorting lets every matrix of the stack be in the same blocks.
std::shared_ptr<const SortedColumns> sorted_stack(const std::vector<TensorView>& parts,
                                                  const Sizes& shape) {
  if (std::ranges::none_of(parts, [](const TensorView& part) { return part.sorted != nullptr; })) {
    return nullptr;
  }
  std::vector<TensorView> views;
  views.reserve(parts.size());
  for (const TensorView& part : parts) views.push_back(part.sorted ? part.sorted->view : part);
  TensorView view = joined(views, shape);
  if (!view.format->quantised()) return nullptr;
  const auto order = [parts] {
    std::vector<int32_t> all;
    for (const TensorView& part : parts) {
      std::vector<int32_t> own(part.columns());
      std::iota(own.begin(), own.end(), 0);
      std::ranges::copy(part.sorted ? part.sorted->order() : own, std::back_inserter(all));
    }
    return all;
  };
  return std::make_shared<SortedColumns>(SortedColumns{std::move(view), order});
}

}  // namespace

int64_t TensorView::rows() const {
  return shape.empty() ? 1 : *checked_product(std::span(shape).first(shape.size() - 1));
}

std::vector<float> TensorView::floats() const {
  std::vector<float> values(rows() * columns());
  const Reader read = as_f32(*this).open();
  for (int64_t row = 0; row < rows(); ++row) {
    read(row, reinterpret_cast<std::byte*>(values.data() + row * columns()));
  }
  return values;
}

void TensorView::release() const {
  for (const StoredTensor* tensor : sources) tensor->file->release(tensor->bytes);
}

TensorView view_of(const StoredTensor& tensor) {
  TensorView view = {.shape = tensor.shape, .sources = {&tensor}, .is_plain = true};
  if (tensor.format == nullptr || !tensor.format->readable()) return view;
  view.format = tensor.format;
  if (tensor.stored_row) {
    const int64_t values =
        std::ssize(tensor.bytes) / view.format->block_bytes * view.format->block_values;
    view.shape[0] = view.shape.size() == 1 ? values : values / view.columns();
  }
  view.open = [&tensor, columns = view.columns()] {
    return reader_of({tensor.file, tensor.bytes.data()}, tensor.format->bytes(columns));
  };
  return tensor.stored_row ? picked(view, tensor.shape, tensor.stored_row) : view;
}

TensorView view_of(std::vector<float> values) {
  const int64_t count = std::ssize(values);
  return {.shape = {count}, .format = &formats::f32, .open = [values = std::move(values), count] {
            return reader_of(values, count);
          }};
}

TensorView changed(const TensorView& source, Sizes shape,
                   const std::function<void(std::vector<float>&)>& change) {
  TensorView view = derived_from(source, std::move(shape), formats::f32);
  view.open = [source, change, columns = view.columns()] {
    std::vector<float> values = source.floats();
    if (change) change(values);
    return reader_of(std::move(values), columns);
  };
  return view;
}

TensorView picked(const TensorView& source, Sizes shape, const IndexMap& pick) {
  if (shape.size() == 1) {
    return changed(source, shape, [pick, count = shape[0]](std::vector<float>& values) {
      std::vector<float> chosen(count);
      for (int64_t i = 0; i < count; ++i) chosen[i] = values[pick(i)];
      values = std::move(chosen);
    });
  }
  TensorView view = derived_from(source, std::move(shape), *source.format);
  view.open = [open = source.open, pick]() -> TensorView::Reader {
    return [read = open(), pick](int64_t row, std::byte* blocks) { read(pick(row), blocks); };
  };
  if (source.sorted && source.shape.size() == 2 && view.shape.size() == 2) {
    view.sorted = std::make_shared<SortedColumns>(
        SortedColumns{picked(source.sorted->view, view.shape, pick), source.sorted->order});
  }
  return view;
}

TensorView with_columns_picked(const TensorView& source, const IndexMap& pick) {
  const TensorView upright = transposed(source);
  return transposed(picked(upright, upright.shape, pick));
}

TensorView joined(const std::vector<TensorView>& parts, Sizes shape) {
  const Format* format = parts.front().format;
  const bool alike = std::ranges::count(parts, format, &TensorView::format) == std::ssize(parts);
  const bool of_vectors = shape.size() == 1;
  TensorView view = {.shape = std::move(shape),
                     .format = alike && !of_vectors ? format : &formats::f32};
  for (const TensorView& part : parts) {
    view.sources.insert(view.sources.end(), part.sources.begin(), part.sources.end());
  }
  if (view.shape.size() == 3) view.sorted = sorted_stack(parts, view.shape);

  view.open = [parts, alike, of_vectors]() -> TensorView::Reader {
    if (of_vectors) {
      std::vector<float> all;
      for (const TensorView& part : parts)
        std::ranges::copy(part.floats(), std::back_inserter(all));
      return view_of(std::move(all)).open();
    }
    std::vector<TensorView::Reader> readers;
    std::vector<int64_t> starts = {0};
    for (const TensorView& part : parts) {
      readers.push_back((alike ? part : as_f32(part)).open());
      starts.push_back(starts.back() + part.rows());
    }
    return [readers, starts](int64_t row, std::byte* blocks) {
      const auto part = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
      readers[part](row - starts[part], blocks);
    };
  };
  return view;
}

TensorView transposed(const TensorView& source) {
  const bool halves = source.format == &formats::f16 || source.format == &formats::bf16;
  TensorView view = derived_from(source, source.shape, halves ? *source.format : formats::f32);
  std::swap(view.shape.back(), view.shape[view.shape.size() - 2]);
  view.open = [source, halves, row_bytes = view.row_bytes()] {
    return reader_of(
        halves ? transpose_all<uint16_t>(source) : transpose_all<uint32_t>(as_f32(source)),
        row_bytes);
  };
  return view;
}

}  // namespace sprat
