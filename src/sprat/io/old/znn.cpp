#include "sprat/io/old/znn.h"

#include "sprat/base/strings.h"
#include "sprat/io/old/zig_reader.h"

namespace sprat::old {
namespace {

constexpr int64_t widest_znn_layer = 1 << 20;
constexpr int64_t most_znn_layers = 4096;

std::string znn_activation(ZigReader& reader, bool is_gated, const std::string& layer) {
  constexpr const char* names[] = {"sigmoid", "tanh", "relu", "softmax", "glu", "swiglu", "linear"};
  constexpr size_t glu = 4, swiglu = 5, linear = 6;
  const size_t tag = reader.next<uint8_t>(layer);
  if (tag > linear || (tag == linear && reader.version() < 3)) {
    reader.damaged(
        formatted("{} has the activation {}, which {} lacks", layer, tag, reader.container()));
  }
  if (is_gated != (tag == glu || tag == swiglu)) {
    reader.damaged(
        formatted("{} is {}, and cannot have {}", layer, is_gated ? "gated" : "dense", names[tag]));
  }
  return names[tag];
}

// `width` is that of what the layer is given, and becomes that of what it gives.
ZnnLayer read_znn_layer(ZigReader& reader, const std::string& name, int64_t& width) {
  const int kind = reader.next<uint8_t>(name);
  if (kind > 1) reader.damaged(formatted("{} is of the unknown kind {}", name, kind));
  const int64_t inputs = reader.next_size("the number of inputs", widest_znn_layer, name);
  if (inputs != width) {
    reader.damaged(formatted("{} takes {} inputs, and is given {}", name, inputs, width));
  }
  width = reader.next_size("the number of outputs", widest_znn_layer, name);
  ZnnLayer layer = {.activation = znn_activation(reader, kind == 1, name)};
  for (int half = 0; half <= kind; ++half) {
    const std::vector<float> weight = reader.next_matrix(inputs, width, true, name);
    const std::vector<float> bias = reader.next_matrix(1, width, false, name);
    layer.weight.insert(layer.weight.end(), weight.begin(), weight.end());
    layer.bias.insert(layer.bias.end(), bias.begin(), bias.end());
  }
  return layer;
}

}  // namespace

ZnnContents read_znn(const MappedFile& file) {
  ZigReader reader(file, "znn");
  reader.next<int64_t>();  // when it was made
  if (reader.version() >= 2) {
    reader.next<double>();  // the learning rate
    if (const int loss = reader.next<uint8_t>(); loss > 2) {
      reader.damaged(formatted("it has the unknown loss {}", loss));
    }
  }
  int64_t width = reader.next_size("the number of inputs", widest_znn_layer);
  const int64_t outputs = reader.next_size("the number of outputs", widest_znn_layer);
  const int64_t count = reader.next_size("the number of layers", most_znn_layers);

  ZnnContents contents = {.container = reader.container()};
  for (int64_t i = 0; i < count; ++i) {
    contents.layers.push_back(read_znn_layer(reader, formatted("layer {}", i), width));
  }
  if (width != outputs) {
    reader.damaged(formatted("its header has {} outputs, and its last layer {}", outputs, width));
  }
  return contents;
}

}  // namespace sprat::old
