#include "sprat/io/old/zig_reader.h"

#include <cstring>

#include "sprat/base/error.h"

namespace sprat::old {

ZigReader::ZigReader(const MappedFile& file, std::string_view format)
    : file_(file), rest_(file.text()) {
  take(4, "its header");
  version_ = next<uint32_t>();
  container_ = formatted("{} v{}", format, version_);
  if (version_ < 1 || version_ > 3) {
    fail(Fault::unsupported, "{} is {}; use a file of version 1 to 3", file.path(), container_);
  }
}

void ZigReader::damaged(std::string_view how) const {
  fail(Fault::file, "{} is damaged: {}; save it again", file_.path(), how);
}

std::string_view ZigReader::take(uint64_t size, std::string_view inside) {
  if (size > rest_.size()) {
    fail(Fault::file, "{} is truncated: it ends inside {}; copy or save it again", file_.path(),
         inside);
  }
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

int64_t ZigReader::next_size(std::string_view what, int64_t most, std::string_view inside) {
  const int64_t size = next<uint32_t>(inside);
  if (size < 1 || size > most) {
    damaged(formatted("in {}, {} should be from 1 to {}, not {}", inside, what, most, size));
  }
  return size;
}

std::vector<float> ZigReader::next_matrix(int64_t rows, int64_t columns, bool turned,
                                          std::string_view name) {
  parameters_ += rows * columns;
  if (parameters_ > most_zig_parameters) {
    damaged(formatted("it has more than {} parameters", most_zig_parameters));
  }
  const std::string_view bytes = take(rows * columns * sizeof(double), name);
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    double value = 0;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    values[turned ? i % columns * rows + i / columns : i] = static_cast<float>(value);
  }
  return values;
}

}  // namespace sprat::old
