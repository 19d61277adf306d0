import { plot, scatter } from "./charts.js";
import { html, refill } from "./elements.js";
import { heatmap, images, table } from "./grids.js";
import { network } from "./network.js";

/**
 * @typedef {{type: string, title: string}} Panel and the fields of its type
 * @typedef {{title: string, kind: string, draw: (width: number) => Element[]}} Card
 */

/** @type {Record<string, (panel: any, width: number) => Element[]>} */
const painters = {
  plot,
  scatter,
  heatmap,
  images,
  table,
  network,
  text: ({ text }) => [html("pre", {}, text)],
};

/**
 * All are laid out before any is drawn, so that each is drawn at its true width.
 * @param {HTMLElement} parent @param {Card[]} cards
 */
export function showCards(parent, cards) {
  const bodies = cards.map(() => html("div"));
  parent.style.minHeight = `${parent.offsetHeight}px`; // or the page would scroll meanwhile
  refill(
    parent,
    ...cards.map(({ title, kind }, i) =>
      html("figure", { class: `card ${kind}` }, html("figcaption", {}, title), bodies[i]),
    ),
  );
  const widths = bodies.map((body) => Math.max(body.clientWidth - 1, 120));
  cards.forEach(({ title, draw }, i) => {
    bodies[i].append(...draw(widths[i]));
    bodies[i].querySelector("svg")?.setAttribute("aria-label", title);
  });
  parent.style.minHeight = "";
}

/** @param {HTMLElement} parent @param {Panel[]} panels */
export function showPanels(parent, panels) {
  const cards = panels.map((panel) => ({
    title: panel.title,
    kind: panel.type,
    draw: (/** @type {number} */ width) => painters[panel.type](panel, width),
  }));
  showCards(parent, cards);
}
