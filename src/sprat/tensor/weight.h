#pragma once

#include "sprat/base/function_ref.h"
#include "sprat/quant/format.h"
#include "sprat/tensor/device.h"
#include "sprat/tensor/shape.h"

namespace sprat {

/// A constant matrix [rows, columns] in any format, packed into panels (panel_layout.h). It is
/// the only copy, so it can give every row back exactly. Copies share their bytes.
class Weight {
 public:
  /// Gives the blocks of one row. It may put them in `scratch`, which has room for the row as
  /// floats and then as blocks, and is called from many threads at once.
  using RowReader = FunctionRef<const std::byte*(int64_t row, std::byte* scratch)>;

  /// Undefined: stands for an optional input that is absent.
  Weight() = default;
  Weight(const Format& format, int64_t rows, int64_t columns, RowReader read_row);
  /// Over what pack() wrote.
  Weight(const Format& format, int64_t rows, int64_t columns, Buffer panels);

  /// Over rows as a file has them. Such a weight is good only for looking rows up.
  static Weight unpacked(const Format& format, int64_t rows, int64_t columns, Buffer blocks);

  /// Writes packed_bytes() to `panels`. A matrix may be packed in slices of whole panels.
  static void pack(const Format& format, int64_t rows, int64_t columns, RowReader read_row,
                   std::byte* panels);

  /// The memory that a weight would take.
  static int64_t packed_bytes(const Format& format, int64_t rows, int64_t columns);

  bool defined() const { return format_ != nullptr; }
  bool packed() const { return panel_bytes_ != 0; }
  const Format& format() const { return *format_; }
  const Shape& shape() const { return shape_; }
  int64_t rows() const { return shape_[0]; }
  int64_t columns() const { return shape_[1]; }
  Device& device() const { return *device_; }
  /// Shared by copies, and never given to another weight.
  int64_t id() const { return id_; }

  /// Itself if it is undefined or lies on `device`. Otherwise it must be packed and on the host,
  /// and this is a copy of its panels.
  Weight on(Device& device) const;

  /// Only on the host.
  void read_row(int64_t row, float* values) const;

  /// Zero if it is undefined or unpacked.
  int64_t bytes() const { return panel_count() * panel_bytes_; }
  int64_t panel_count() const;
  int64_t panel_bytes() const { return panel_bytes_; }
  const std::byte* panel(int64_t index) const { return panels_.get() + index * panel_bytes_; }

 private:
  Buffer panels_;
  Shape shape_;
  const Format* format_ = nullptr;
  Device* device_ = &host();
  int64_t panel_bytes_ = 0;
  int64_t id_ = 0;
};

}  // namespace sprat
