// Random contents come back from a GGUF or safetensors file as they were written.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "sprat/base/strings.h"
#include "sprat/io/gguf_writer.h"
#include "sprat/io/safetensors.h"
#include "sprat/io/safetensors_writer.h"
#include "sprat/ops/examples/random.h"
#include "support/temporary_folder.h"

namespace sprat {
namespace {

// The type, shape and bytes of each tensor, by its name.
using Contents = std::map<std::string, std::tuple<std::string, std::vector<int64_t>, std::string>>;

Contents contents_of(const std::vector<StoredTensor>& tensors) {
  Contents contents;
  for (const StoredTensor& tensor : tensors) {
    const auto* start = reinterpret_cast<const char*>(tensor.bytes.data());
    contents[tensor.name] = {tensor.type, tensor.shape, std::string(start, tensor.bytes.size())};
  }
  return contents;
}

std::string some_text(Random& random) {
  constexpr const char* pieces[] = {"a", " ", "\"", "\\", "\n", "{", "é", "🦉", "NaN"};
  std::string text;
  for (int left = random.between(0, 6); left > 0; --left) {
    text += pieces[random.between(0, std::size(pieces) - 1)];
  }
  return text;
}

std::string some_bytes(Random& random, int64_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.between(0, 255));
  return bytes;
}

// It may have no elements.
std::vector<int64_t> some_shape(Random& random, int least_rank) {
  std::vector<int64_t> shape(random.between(least_rank, 4));
  for (int64_t& size : shape) size = random.between(0, 3);
  return shape;
}

TEST(RoundTrip, Gguf) {
  const TemporaryFolder folder;
  const auto known = all_formats();
  Random random;
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    const std::string text = some_text(random);
    const std::vector<int32_t> integers = random.indices(random.between(0, 5), 1 << 30);
    const std::vector<float> numbers = random.floats(random.between(0, 5));
    std::vector<std::string> texts(random.between(0, 5));
    for (std::string& each : texts) each = some_text(random);
    GgufHeader header;
    header.set_flag("flag", round % 2 == 1);
    header.set_count("count", 4'000'000'000 + round);
    header.set_integer("integer", -round);
    header.set_number("number", round / 8.0);
    header.set_text("text", text);
    header.set_integers("integers", integers);
    header.set_numbers("numbers", numbers);
    header.set_texts("texts", texts);
    const std::string without_tensors = header.bytes();

    Contents written;
    std::string data;
    for (int left = random.between(0, 4); left > 0; --left) {
      const Format& format = *known[random.between(0, static_cast<int>(known.size()) - 1)];
      const std::string name = formatted("{}{}", left, some_text(random));
      std::vector<int64_t> shape = some_shape(random, 1);
      shape.back() *= format.block_values;
      const std::string bytes = some_bytes(random, format.bytes(Shape(shape).count()));
      header.add_tensor(name, shape, format);
      data += bytes + GgufHeader::padding(bytes.size());
      written[name] = {std::string(format.name), shape, bytes};
    }

    const GgufFile file(folder.write("model.gguf", header.bytes() + data));
    EXPECT_EQ(contents_of(file.tensors()), written);
    EXPECT_EQ(file.at("flag").boolean(), round % 2 == 1);
    EXPECT_EQ(file.at("count").integer(), 4'000'000'000 + round);
    EXPECT_EQ(file.at("integer").integer(), -round);
    EXPECT_EQ(file.at("number").number(), round / 8.0);
    EXPECT_EQ(std::string(file.at("text").text()), text);
    EXPECT_TRUE(std::ranges::equal(file.at("integers").integers(), integers));
    EXPECT_TRUE(std::ranges::equal(file.at("numbers").numbers(), numbers));
    EXPECT_TRUE(std::ranges::equal(file.at("texts").texts(), texts));
    GgufHeader copy;
    copy.copy_metadata(file);
    EXPECT_EQ(copy.bytes(), without_tensors);
  }
}

TEST(RoundTrip, Safetensors) {
  constexpr DType types[] = {DType::f32, DType::f16,  DType::i32,
                             DType::i8,  DType::bf16, DType::f64};
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/model.safetensors";
  Random random;
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    std::map<std::string, std::string> metadata;
    std::map<std::string, Tensor> tensors;
    Contents written;
    for (int left = random.between(0, 6); left > 0; --left) {
      const std::string name = formatted("{}{}", left, some_text(random));
      const std::vector<int64_t> shape = some_shape(random, 0);
      const DType type = types[random.between(0, std::size(types) - 1)];
      const Tensor& tensor = tensors[name] = Tensor(type, Shape(shape));
      const std::string bytes = some_bytes(random, tensor.bytes());
      std::ranges::copy(bytes, tensor.data<char>());
      written[name] = {std::string(name_of(type)), shape, bytes};
      metadata[name] = some_text(random);
    }

    write_safetensors(path, tensors, metadata);
    EXPECT_EQ(contents_of(read_safetensors(path)), written);
    std::map<std::string, std::string> read;
    for (const auto& [key, value] : read_safetensors_metadata(path).members()) {
      read[key] = value.text();
    }
    EXPECT_EQ(read, metadata);
  }
}

}  // namespace
}  // namespace sprat
