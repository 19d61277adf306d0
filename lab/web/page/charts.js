// The panels that have axes.
import { axes, linearRange, logarithmicRange } from "./axes.js";
import { colour, figure, html, label, svg } from "./elements.js";
import { raster, tint } from "./raster.js";

/**
 * @typedef {{name: string, style: string, x: (number | null)[], y: (number | null)[]}} Series
 * @typedef {{x_label: string, y_label: string, series: Series[]}} Plot
 * @typedef {object} Scatter
 * @property {import("./raster.js").Grid | null} points
 * @property {number[] | null} classes
 * @property {string[]} labels
 * @property {import("./raster.js").Grid | null} field
 * @property {number} reach
 * @typedef {ReturnType<typeof axes>} Axes
 */

/** @param {string[]} names */
function legend(names) {
  const entries = names.flatMap((name, i) =>
    name ? [html("span", {}, html("i", { class: colour(i) }, "●"), name)] : [],
  );
  return html("p", { class: "legend" }, ...entries);
}

/** @param {Series} series */
function finitePoints({ x, y }) {
  return (x ?? []).flatMap((at, i) => (at === null || y[i] === null ? [] : [[at, Number(y[i])]]));
}

/**
 * The least distance between bars.
 * @param {Series[]} bars
 */
function spacing(bars) {
  const places = [...new Set(bars.flatMap(finitePoints).map(([x]) => x))].sort((a, b) => a - b);
  return places.length < 2 ? 1 : Math.min(...places.slice(1).map((x, i) => x - places[i]));
}

/** @param {Axes} frame @param {Series[]} all */
function addSeries({ drawing, x, y }, all) {
  const bars = all.filter((series) => series.style === "bars");
  const width = ((x(spacing(bars)) - x(0)) * 0.8) / bars.length;
  all.forEach((series, index) => {
    const group = drawing.appendChild(svg("g", { class: colour(index) }));
    const points = finitePoints(series);
    if (series.style === "line" && points.length > 1) {
      const path = points.map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join(" ");
      group.append(svg("polyline", { class: "line", points: path }));
      return;
    }
    const shift = (bars.indexOf(series) - bars.length / 2) * width;
    for (const [a, b] of points) {
      const hint = svg("title", {}, `${figure(a)}, ${figure(b)}`);
      const bar = { x: x(a) + shift, y: Math.min(y(b), y(0)), height: Math.abs(y(b) - y(0)) };
      group.append(
        series.style === "bars"
          ? svg("rect", { class: "bar", width, ...bar }, hint)
          : svg("circle", { class: "dot", cx: x(a), cy: y(b), r: 3 }, hint),
      );
    }
  });
}

/** @param {Plot} panel @param {number} width */
export function plot({ series, x_label, y_label }, width) {
  const [xs, ys] = [series.flatMap(({ x }) => x ?? []), series.flatMap(({ y }) => y ?? [])];
  const bars = series.filter(({ style }) => style === "bars");
  const across = linearRange(xs, width / 90);
  if (bars.length > 0) {
    ys.push(0);
    const places = [...new Set(bars.flatMap(finitePoints).map(([x]) => x))];
    if (((across.most - across.least) / spacing(bars) + 1) * 40 < width) across.ticks = places;
    across.least -= spacing(bars) / 2;
    across.most += spacing(bars) / 2;
  }
  const frame = axes(width, 270, across, linearRange(ys, 5, 0.06), x_label, y_label);
  addSeries(frame, series);
  return [frame.drawing, legend(series.map(({ name }) => name))];
}

/**
 * A metric over the steps, with a mark at the one whose picture is shown.
 * @param {Series[]} series @param {number} width @param {number} steps @param {number} [shown]
 */
export function curves(series, width, steps, shown) {
  const [xs, ys] = [series.flatMap(({ x }) => x), series.flatMap(({ y }) => y)];
  const up = logarithmicRange(ys) ?? linearRange(ys, 4, 0.06);
  const frame = axes(width, 140, linearRange([0, steps, ...xs], width / 80), up);
  addSeries(frame, series);
  if (shown !== undefined) {
    const [at, { y, height }] = [frame.x(shown), frame.box];
    frame.drawing.append(svg("line", { class: "cursor", x1: at, x2: at, y1: y, y2: y + height }));
  }
  const last = series.map(({ name, y }) => (name && `${name}: `) + figure(y[y.length - 1]));
  return [frame.drawing, legend(last)];
}

/**
 * Writes labels beside their points, each in the nearest free place. One with none is left out.
 * @param {Axes} frame @param {{text: string, x: number, y: number}[]} wanted
 */
function addLabels({ drawing, box }, wanted) {
  const taken = wanted.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  for (const { text, x, y } of wanted) {
    const width = text.length * 6.5;
    const places = [0, -12, 12, -24, 24, -36, 36, -48, 48].flatMap((shift) =>
      [x + 7, x - 7 - width].map((left) => ({ left, right: left + width, y: y + shift })),
    );
    const place = places.find(
      ({ left, right, y: at }) =>
        Math.min(left - box.x, box.x + box.width - right) > 0 &&
        Math.min(at - box.y, box.y + box.height - at) > 5 &&
        taken.every((it) => it.right < left || it.left > right || Math.abs(it.y - at) >= 11.5),
    );
    if (!place) continue;
    taken.push(place);
    const { left, right, y: at } = place;
    const [end, anchor] = left > x ? [left, "start"] : [right, "end"];
    if (at !== y) drawing.append(svg("line", { class: "wire", x1: x, y1: y, x2: end, y2: at }));
    drawing.append(label(text, end, at, anchor, { class: "label" }));
  }
}

/** @param {Scatter} panel @param {number} room */
export function scatter({ points, classes, labels, field, reach }, room) {
  const all = points ?? [];
  const width = Math.min(room, field ? 480 : 640);
  const height = Math.min(width - 18, 462);
  const [across, up] = [0, 1].map((axis) => {
    const values = all.map((point) => point[axis]);
    return field ? linearRange([-reach, reach], 4) : linearRange(values, 4, 0.08);
  });
  const frame = axes(width, height, across, up);
  if (field) {
    const href = raster([...field].reverse(), (chance) => tint(0.36 - 0.72 * chance));
    // The outermost values lie on the edges, so half of each of their pixels is cut off.
    const [side, stretched] = [Math.max(field.length, 2), { preserveAspectRatio: "none" }];
    const image = svg("image", { href, width: side, height: side, ...stretched });
    const viewBox = `0.5 0.5 ${side - 1} ${side - 1}`;
    frame.drawing.append(svg("svg", { viewBox, ...stretched, ...frame.box }, image));
  }
  const r = all.length > 100 ? Math.max(2, width / 140) : 4.5;
  const wanted = all.flatMap(([a, b], i) => {
    if (a === null || b === null) return [];
    if (field && Math.max(Math.abs(a), Math.abs(b)) > reach) return [];
    const [x, y, text] = [frame.x(a), frame.y(b), labels[i] ?? ""];
    const dot = { class: `dot ${colour(classes?.[i] ?? 0)}`, cx: x, cy: y, r };
    frame.drawing.append(svg("circle", dot, svg("title", {}, text)));
    return text ? [{ text, x, y }] : [];
  });
  addLabels(frame, wanted);
  return [frame.drawing];
}
