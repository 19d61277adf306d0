// A network as a row of cards: one for its input, and one for each layer.
#include "lab/core/drawing/canvas.h"
#include "lab/core/drawing/panels.h"
#include "sprat/base/strings.h"

namespace sprat::lab {
namespace {

constexpr int64_t card_width = 16;
constexpr int64_t card_height = 7;
constexpr int64_t arrow_width = 12;
constexpr int64_t arrows_abreast = (terminal_columns - card_width) / (card_width + arrow_width);

// Card 0 is the input.
void draw_card(Canvas& canvas, int64_t top, int64_t left, const Network& network, int64_t card) {
  const Network::Layer& layer = network.layers[card == 0 ? 0 : card - 1];
  const int64_t units = card == 0 ? layer.inputs : layer.outputs;
  const std::string activation = layer.activation.empty() ? "unknown" : layer.activation;
  const Words lines = {card == 0                            ? "Input"
                       : card == std::ssize(network.layers) ? "Output"
                                                            : formatted("Hidden {}", card),
                       card == 0 ? "" : formatted("{} → {}", layer.inputs, layer.outputs),
                       card == 0                     ? ""
                       : activation.ends_with("glu") ? activation + " gate"
                                                     : activation,
                       units > 4 ? "● ● … ● ●" : join(Words(std::max<int64_t>(units, 0), "●"), " "),
                       counted(units, "unit")};
  canvas.box(top, left, card_height, card_width);
  for (const std::string& line : lines) canvas.centre(++top, left + 1, card_width - 2, line);
}

void draw_arrow(Canvas& canvas, int64_t top, int64_t left, const Network::Layer& layer) {
  const std::string in_full = counted(layer.parameters, "param");
  canvas.centre(top + 2, left, arrow_width, formatted("{}×{}", layer.inputs, layer.outputs));
  canvas.centre(top + 3, left, arrow_width, "─────────▶");
  canvas.centre(top + 4, left, arrow_width,
                width_of(in_full) <= arrow_width ? in_full : std::to_string(layer.parameters));
}

std::string summary_of(const Network& network) {
  std::vector<int64_t> widths = {network.layers.front().inputs};
  int64_t parameters = 0;
  for (const Network::Layer& layer : network.layers) {
    widths.push_back(layer.outputs);
    parameters += layer.parameters;
  }
  const std::string counts = formatted(": {}, {}", counted(std::ssize(network.layers), "layer"),
                                       counted(parameters, "parameter"));
  return clipped(join(widths, " → "), terminal_columns - width_of(counts)) + counts;
}

}  // namespace

// A row begins with the card that ended the one before.
std::string body_of(const Network& network) {
  if (network.layers.empty()) return "It has no layers.\n";
  Canvas canvas;
  canvas.write(0, 0, summary_of(network));
  for (int64_t i = 0; i < std::ssize(network.layers); ++i) {
    const int64_t top = 1 + i / arrows_abreast * card_height;
    const int64_t left = i % arrows_abreast * (card_width + arrow_width);
    if (left == 0) draw_card(canvas, top, 0, network, i);
    draw_arrow(canvas, top, left + card_width, network.layers[i]);
    draw_card(canvas, top, left + card_width + arrow_width, network, i + 1);
  }
  return canvas.text();
}

}  // namespace sprat::lab
