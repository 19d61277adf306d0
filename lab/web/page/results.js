// Shows a run as far as it has come.
import { curves } from "./charts.js";
import { byId, figure, html, refill } from "./elements.js";
import { showCards, showPanels } from "./panels.js";

/** @typedef {import("./run.js").Run} Run */

export const scrubber = /** @type {HTMLInputElement} */ (byId("scrubber"));

/** @param {string} text */
export function showStatus(text, mood = "") {
  // A screen reader speaks at every change.
  if (byId("status").textContent !== text) byId("status").textContent = text;
  byId("status").className = mood;
}

/** @param {Run} run */
function showOutcome({ result, failure }) {
  if (result) {
    const [verdict, mood] = result.passed ? ["held", "passed"] : ["failed", "failed"];
    showStatus(`The evidence ${verdict}, after ${result.seconds.toFixed(1)} s.`, mood);
  } else if (failure) {
    if (failure.cancelled) showStatus("Cancelled.");
    else showStatus(`The run failed: ${failure.message}`, "failed");
  } else {
    showStatus("Running…");
  }
}

/** @param {import("./run.js").Finding[]} findings */
function showEvidence(findings) {
  const items = findings.map(({ name, demand, value, passed }) =>
    html(
      "li",
      { class: !demand ? "" : passed === undefined ? "open" : passed ? "passed" : "failed" },
      html("span", {}, name),
      html("b", {}, value === undefined ? "" : figure(value)),
      demand ? html("small", {}, demand) : "",
    ),
  );
  refill(byId("evidence"), ...items);
}

/** @param {string} backend @param {import("./run.js").Counters} [counters] */
function showCounters(backend, counters) {
  byId("device").hidden = !counters;
  byId("device-name").textContent = `Device: ${backend}`;
  const entries = Object.entries(counters ?? {}).map(([name, count]) =>
    html("div", {}, html("dt", {}, name.replace("_", " ")), html("dd", {}, figure(count))),
  );
  refill(byId("counters"), ...(Object.values(counters ?? {}).some(Boolean) ? entries : []));
}

/** @type {import("./run.js").Snapshot | undefined} */
let drawnSnapshot;
let drawnWidth = 0;

/** @param {import("./run.js").Experiment} experiment @param {Run} [run] */
export function showResults(experiment, run) {
  const count = run?.snapshots.length ?? 0;
  const index = run?.held ?? count - 1;
  const snapshot = run?.snapshots[index];
  if (run) showOutcome(run);
  else showStatus(experiment.lack ?? "");
  const done = run?.result ? 1 : (run?.step ?? 0) / (run?.totalSteps || 1);
  byId("progress").setAttribute("value", String(done));
  showEvidence(run?.result?.evidence ?? experiment.evidence);

  byId("timeline").hidden = count < 2;
  scrubber.max = String(count - 1);
  scrubber.value = String(index);
  byId("moment").textContent =
    snapshot?.step === undefined ? `${index + 1} of ${count}` : `Step ${figure(snapshot.step)}`;
  if (snapshot !== drawnSnapshot || byId("panels").clientWidth !== drawnWidth) {
    [drawnSnapshot, drawnWidth] = [snapshot, byId("panels").clientWidth];
    showPanels(byId("panels"), snapshot?.panels ?? []);
  }

  const isHeld = run?.held !== undefined;
  const charts = [...(run?.metrics ?? [])].map(([name, series]) => ({
    title: name[0].toUpperCase() + name.slice(1),
    kind: "metric",
    draw: (/** @type {number} */ width) =>
      curves(series, width, run?.totalSteps ?? 0, isHeld ? snapshot?.step : undefined),
  }));
  showCards(byId("charts"), charts);
  showCounters(run?.backend ?? "", (isHeld ? snapshot : (run?.result ?? snapshot))?.counters);
  byId("log").hidden = !run?.log;
  byId("log").textContent = run?.log ?? "";
}
