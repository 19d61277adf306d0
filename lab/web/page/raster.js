/** @typedef {(number | null)[][]} Grid */

const BLUE = [35, 131, 184];
const ORANGE = [224, 122, 31];

/**
 * A picture with a pixel for each value, as an address.
 * @param {Grid} rows @param {(value: number) => number[]} paint gives red, green, blue and alpha
 */
export function raster(rows, paint) {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [rows[0]?.length || 1, rows.length || 1];
  const image = new ImageData(canvas.width, canvas.height);
  rows.flat().forEach((value, i) => value !== null && image.data.set(paint(value), i * 4));
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}

/**
 * From orange at -1 to blue at 1, through the card's own colour.
 * @param {number} strength
 */
export function tint(strength) {
  return [...(strength < 0 ? ORANGE : BLUE), Math.min(Math.abs(strength), 1) * 255];
}
