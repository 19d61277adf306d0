import { colour, figure, html, label, svg } from "./elements.js";

/** @typedef {{inputs: number, outputs: number, activation: string, parameters: number}} Layer */

const MOST_UNITS = 10;
const PITCH = 17;

/**
 * The heights of a layer's dots. A wide one has a gap in the middle.
 * @param {number} units
 */
function heights(units) {
  const count = Math.min(units, MOST_UNITS + 1);
  const all = Array.from({ length: count }, (_, i) => (i - (count - 1) / 2) * PITCH);
  return units > MOST_UNITS ? all.filter((y) => y !== 0) : all;
}

/** @param {{layers: Layer[]}} panel @param {number} room */
export function network({ layers }, room) {
  if (layers.length === 0) return [html("p", { class: "legend" }, "It has no layers.")];
  const widths = [layers[0].inputs, ...layers.map(({ outputs }) => outputs)];
  const pitch = Math.min(Math.max(room / widths.length, 76), 170);
  const middle = 32 + (Math.min(Math.max(...widths), MOST_UNITS + 1) * PITCH) / 2;
  const height = 2 * middle - 12;
  const drawing = svg("svg", { width: Math.floor(pitch * widths.length), height, role: "img" });
  const x = (/** @type {number} */ column) => (column + 0.5) * pitch;

  layers.forEach((layer, i) => {
    const wires = heights(widths[i]).flatMap((from) =>
      heights(layer.outputs).map((to) => `M${x(i)} ${middle + from}L${x(i + 1)} ${middle + to}`),
    );
    drawing.append(
      svg("path", { class: "wire", d: wires.join("") }),
      label(`${layer.inputs} × ${layer.outputs}`, x(i + 0.5), height - 7),
    );
  });
  widths.forEach((units, i) => {
    const style = `dot ${colour(i === 0 ? 8 : i === layers.length ? 1 : 0)}`;
    drawing.append(
      label(figure(units), x(i), 7, "middle", { class: "strong" }),
      label(i === 0 ? "inputs" : layers[i - 1].activation, x(i), 20),
      label(units > MOST_UNITS ? "⋮" : "", x(i), middle, "middle", { class: "label" }),
      ...heights(units).map((y) => svg("circle", { class: style, cx: x(i), cy: middle + y, r: 6 })),
    );
  });
  const total = layers.reduce((sum, { parameters }) => sum + parameters, 0);
  return [drawing, html("p", { class: "legend" }, `${figure(total)} parameters`)];
}
