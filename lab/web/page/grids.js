// The panels that are rows and columns.
import { extent, figure, html, label, svg, upright } from "./elements.js";
import { raster, tint } from "./raster.js";

/**
 * @typedef {import("./raster.js").Grid} Grid
 * @typedef {object} Heatmap
 * @property {Grid | null} values
 * @property {string} row_title
 * @property {string[]} row_labels
 * @property {string} column_title
 * @property {string[]} column_labels
 */

const LETTER = 6.6;
const MOST_LETTERS = 32;

/** @param {string} text */
function clipped(text) {
  return text.length > MOST_LETTERS ? `${text.slice(0, MOST_LETTERS - 1)}…` : text;
}

/** @param {string[]} labels */
function widthOf(labels) {
  return Math.max(0, ...labels.map((text) => clipped(text).length * LETTER));
}

/** @param {Heatmap} panel @param {number} room */
export function heatmap({ values, row_title, row_labels, column_title, column_labels }, room) {
  if (!values?.[0]?.length) return [];
  const [rows, columns] = [values.length, values[0].length];
  const left = widthOf(row_labels) + (row_title ? 26 : 6);
  const across = Math.min(Math.max(room - left - 2, 120) / columns, 52);
  const down = Math.min(Math.max(across, 12), 400 / rows);
  const turns = widthOf(column_labels) > across - 2;
  const heading = turns ? widthOf(column_labels) + 8 : column_labels.length > 0 ? 18 : 1;
  const top = heading + (column_title ? 18 : 0);
  const box = { x: left, y: top, width: across * columns, height: down * rows };
  const [least, most] = extent(values.flat());
  const peak = Math.max(-least, most) || 1;

  const href = raster(values, (value) => tint(value / peak));
  const drawing = svg(
    "svg",
    { width: left + box.width + 1, height: top + box.height + 1, role: "img" },
    svg("image", { class: "sharp", href, preserveAspectRatio: "none", ...box }),
    svg("rect", { class: "edge", ...box }),
    label(column_title, left + box.width / 2, 7, "middle", { class: "strong" }),
    svg("g", { class: "strong" }, upright(row_title, 7, top + box.height / 2)),
  );
  const x = (/** @type {number} */ column) => left + (column + 0.5) * across;
  const y = (/** @type {number} */ row) => top + (row + 0.5) * down;
  row_labels.forEach((text, i) => {
    if (i % Math.ceil(11 / down) === 0) drawing.append(label(clipped(text), left - 6, y(i), "end"));
  });
  column_labels.map(clipped).forEach((text, i) => {
    if (i % Math.ceil(11 / across) !== 0) return;
    drawing.append(turns ? upright(text, x(i), top - 5, "start") : label(text, x(i), top - 9));
  });

  const decimals = values.flat().every(Number.isInteger) || peak >= 100 ? 0 : peak >= 10 ? 1 : 2;
  const texts = values.map((row) => row.map((value) => value?.toFixed(decimals) ?? "–"));
  if (down < 14 || widthOf([least, most].map((end) => end.toFixed(decimals))) > across) {
    return [drawing, html("p", { class: "legend" }, `${figure(least)} to ${figure(most)}`)];
  }
  texts.forEach((row, i) =>
    row.forEach((text, j) => {
      const style = Math.abs(Number(text)) > peak * 0.75 ? "cell deep" : "cell";
      const opacity = Number(text) === 0 ? 0.3 : 1;
      drawing.append(label(text, x(j), y(i), "middle", { class: style, opacity }));
    }),
  );
  return [drawing];
}

/** @param {{pixels: Grid[] | null, captions: string[]}} panel */
export function images({ pixels, captions }) {
  const pictures = (pixels ?? []).map((rows, i) => {
    const [least, most] = extent(rows.flat());
    const src = raster(rows, (value) => {
      const grey = (255 * (value - least)) / (most - least || 1);
      return [grey, grey, grey, 255];
    });
    return html("div", {}, html("img", { class: "sharp", src, alt: "" }), captions[i] ?? "");
  });
  return [html("div", { class: "gallery" }, ...pictures)];
}

/** @param {{header: string[], rows: string[][]}} panel */
export function table({ header, rows }) {
  const holdsNumbers = (/** @type {number} */ column) =>
    column > 0 && rows.every((row) => /^([-+]?\d[\d.,e+-]* ?\S{0,3})?$/.test(row[column] ?? ""));
  const styleOf = (/** @type {number} */ column) => (holdsNumbers(column) ? "number" : "");
  const line = (/** @type {string} */ tag, /** @type {string[]} */ cells) =>
    html("tr", {}, ...cells.map((x, i) => html(tag, { class: styleOf(i) }, x)));
  const body = html("tbody", {}, ...rows.map((row) => line("td", row)));
  return [html("table", {}, html("thead", {}, line("th", header)), body)];
}
