// The list of experiments, and the controls of the one that the address names.
import { byId, figure, html, refill } from "./elements.js";
import { scrubber, showResults, showStatus } from "./results.js";
import { Run, call } from "./run.js";

/** @typedef {import("./run.js").Experiment} Experiment */

const controls = /** @type {HTMLFormElement} */ (byId("controls"));
/** @type {Experiment[]} */
let experiments = [];
/**
 * The last of each experiment.
 * @type {Map<string, Run>}
 */
const runs = new Map();
/** @type {Run | undefined} */
let lastRun;
let frame = 0;

function chosen() {
  return experiments.find(({ name }) => `#${name}` === location.hash) ?? experiments[0];
}

/** @param {Error} error */
function complain({ message }) {
  showStatus(message[0].toUpperCase() + message.slice(1), "failed");
}

function draw() {
  cancelAnimationFrame(frame);
  frame = 0;
  const experiment = chosen();
  if (!experiment) return;
  const isBusy = Boolean(lastRun?.isRunning);
  byId("run").toggleAttribute("disabled", isBusy || experiment.lack !== null);
  byId("cancel").toggleAttribute("disabled", !isBusy);
  for (const link of byId("list").querySelectorAll("a")) {
    const run = runs.get(link.text);
    link.dataset.mark = run?.isRunning ? "…" : run?.result ? (run.result.passed ? "✓" : "✗") : "";
  }
  showResults(experiment, runs.get(experiment.name));
}

// Events can come far faster than frames.
function drawSoon() {
  if (frame === 0) frame = requestAnimationFrame(draw);
}

/** @param {string} name @param {string} id */
function follow(name, id) {
  lastRun = new Run(id, drawSoon);
  runs.set(name, lastRun);
  draw();
}

/** @param {Experiment} experiment @param {Run} [run] whose settings to show */
function fieldsOf({ parameters, backends }, run) {
  const fields = parameters.map(({ name, label, min, max, step, default: initial }) => {
    const bounds = { min, max, step: step ?? "any", title: `${figure(min)} to ${figure(max)}` };
    const value = run?.config[name] ?? initial;
    const input = html("input", { type: "number", name, value, required: "", ...bounds });
    return html("label", {}, label, input);
  });
  const options = backends.map((name) => new Option(name, name, false, name === run?.backend));
  const device = html("label", {}, "Device", html("select", { name: "backend" }, ...options));
  return backends.length > 1 ? [...fields, device] : fields;
}

function showExperiment() {
  const experiment = chosen();
  document.title = `${experiment.name} · sprat lab`;
  byId("name").textContent = experiment.name;
  byId("question").textContent = experiment.question;
  byId("about").textContent = experiment.about;
  refill(byId("fields"), ...fieldsOf(experiment, runs.get(experiment.name)));
  for (const link of byId("list").querySelectorAll("a")) {
    link.removeAttribute("aria-current");
    if (link.text !== experiment.name) continue;
    link.setAttribute("aria-current", "page");
    link.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  draw();
}

async function start() {
  const { name: experiment, parameters: declared } = chosen();
  const form = new FormData(controls);
  const parameters = Object.fromEntries(declared.map(({ name }) => [name, Number(form.get(name))]));
  const body = JSON.stringify({ experiment, backend: form.get("backend"), parameters });
  follow(experiment, (await call("runs", { method: "POST", body })).id);
}

async function open() {
  experiments = await call("experiments");
  const { active_run: active } = await call("capabilities");
  experiments.forEach(({ name, topic, question }, i) => {
    if (topic !== experiments[i - 1]?.topic) byId("list").append(html("h3", {}, topic));
    byId("list").append(html("a", { href: `#${name}`, title: question }, name));
  });
  if (active) follow(active.experiment, active.id);
  addEventListener("hashchange", showExperiment);
  showExperiment();
}

controls.addEventListener("submit", (event) => {
  event.preventDefault();
  start().catch(complain);
});
byId("cancel").addEventListener("click", () => {
  call(`runs/${lastRun?.id}`, { method: "DELETE" }).catch(complain);
});
scrubber.addEventListener("input", () => {
  const run = runs.get(chosen().name);
  if (run) run.held = scrubber.value === scrubber.max ? undefined : scrubber.valueAsNumber;
  draw();
});
addEventListener("resize", drawSoon);
open().catch(complain);
