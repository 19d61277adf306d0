// Usage: codec encode|decode FORMAT. Converts standard input between f32 and a format's blocks.
#include <cstdio>
#include <string_view>
#include <vector>

#include "sprat/base/mapped_file.h"
#include "sprat/quant/format.h"

int main(int, char** arguments) {
  const sprat::Format& format = *sprat::find_format(arguments[2]);
  const std::string input = sprat::read_file("/dev/stdin");
  if (std::string_view(arguments[1]) == "encode") {
    const auto count = static_cast<int64_t>(input.size() / sizeof(float));
    std::vector<std::byte> blocks(format.bytes(count));
    format.encode(reinterpret_cast<const float*>(input.data()), count, blocks.data());
    std::fwrite(blocks.data(), 1, blocks.size(), stdout);
  } else {
    std::vector<float> values(input.size() / format.block_bytes * format.block_values);
    format.decode(reinterpret_cast<const std::byte*>(input.data()), std::ssize(values),
                  values.data());
    std::fwrite(values.data(), sizeof(float), values.size(), stdout);
  }
}
