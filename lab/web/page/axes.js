import { extent, figure, label, svg, upright } from "./elements.js";

/** @typedef {{least: number, most: number, ticks: number[], logarithmic?: boolean}} Range */

/**
 * Covers some values, with about `count` round ticks, and a margin as a share of their spread.
 * @param {(number | null)[]} values @param {number} count @returns {Range}
 */
export function linearRange(values, count, margin = 0) {
  const [low, high] = extent(values);
  const room = high > low ? (high - low) * margin : Math.abs(low) / 10 || 1;
  const [least, most] = [low === 0 && high > 0 ? 0 : low - room, high + room];
  const rough = (most - least) / Math.max(count, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  let step = power * ([1, 2, 5].find((factor) => factor * power * 1.4 >= rough) ?? 10);
  if (values.every(Number.isInteger) && high - low > 1) step = Math.max(step, 1);
  const first = Math.ceil(least / step);
  const length = Math.floor(most / step) - first + 1;
  return { least, most, ticks: Array.from({ length }, (_, i) => (first + i) * step + 0) };
}

/**
 * Nothing, unless the values are positive and span decades.
 * @param {(number | null)[]} values
 */
export function logarithmicRange(values) {
  const [low, high] = extent(values);
  if (low <= 0 || high < low * 100) return undefined;
  const [least, most] = [low / 1.3, high * 1.3];
  const ticks = [];
  const stride = Math.ceil(Math.log10(most / least) / 5);
  for (let power = Math.ceil(Math.log10(least)); 10 ** power <= most; power += stride) {
    ticks.push(10 ** power);
  }
  return { least, most, ticks, logarithmic: true };
}

/** @param {Range} range @param {number} start @param {number} end */
function scale({ least, most, logarithmic }, start, end) {
  const bend = logarithmic ? Math.log : Number;
  return (/** @type {number} */ value) =>
    start + ((end - start) * (bend(value) - bend(least))) / (bend(most) - bend(least));
}

/**
 * An empty drawing with axes, and the functions that place values in it.
 * @param {number} width @param {number} height @param {Range} across @param {Range} up
 */
export function axes(width, height, across, up, xTitle = "", yTitle = "") {
  const widest = Math.max(...up.ticks.map((tick) => figure(tick).length), 2);
  const [left, right] = [widest * 7 + (yTitle ? 26 : 8), width - 20];
  const [top, bottom] = [8, height - (xTitle ? 36 : 20)];
  const [x, y] = [scale(across, left, right), scale(up, bottom, top)];
  const drawing = svg("svg", { width, height, role: "img" });
  for (const tick of across.ticks) {
    drawing.append(
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      label(figure(tick), x(tick), bottom + 11),
    );
  }
  for (const tick of up.ticks) {
    drawing.append(
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      label(figure(tick), left - 6, y(tick), "end"),
    );
  }
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  drawing.append(
    svg("rect", { class: "edge", ...box }),
    label(xTitle, (left + right) / 2, height - 8),
    upright(yTitle, 7, (top + bottom) / 2),
  );
  return { drawing, x, y, box };
}
