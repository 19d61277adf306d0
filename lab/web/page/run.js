// The page's calls to the server, and what it keeps of a run's events.

/**
 * @typedef {{name: string, label: string, default: number, min: number, max: number,
 *   step: number | null}} Parameter
 * @typedef {{name: string, demand: string | null, value?: number | null, passed?: boolean}} Finding
 * @typedef {object} Experiment
 * @property {string} name
 * @property {string} topic
 * @property {string} question
 * @property {string} about
 * @property {Parameter[]} parameters
 * @property {Finding[]} evidence
 * @property {string[]} backends
 * @property {string | null} lack why it cannot run here
 * @typedef {Record<string, number>} Counters
 * @typedef {{step?: number, panels: import("./panels.js").Panel[], counters: Counters}} Snapshot
 * @typedef {{passed: boolean, evidence: Finding[], seconds: number, counters: Counters}} Result
 */

/** @param {string} path @param {RequestInit} [options] */
export async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the lab does not answer; is 'sprat lab' still running?");
  });
  const body = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

const TYPES = ["run_started", "metric", "snapshot", "log", "run_completed", "run_failed"];

export class Run {
  /**
   * Follows a run from its start.
   * @param {string} id @param {() => void} onChange
   */
  constructor(id, onChange) {
    this.id = id;
    this.step = 0;
    this.totalSteps = 0;
    this.backend = "";
    /** @type {Record<string, number>} */
    this.config = {};
    /** @type {Map<string, import("./charts.js").Series[]>} */
    this.metrics = new Map();
    /** @type {Snapshot[]} */
    this.snapshots = [];
    /** The snapshot that the scrubber holds. Without one it follows the last. */
    this.held = /** @type {number | undefined} */ (undefined);
    this.log = "";
    this.result = /** @type {Result | undefined} */ (undefined);
    this.failure = /** @type {{message: string, cancelled?: boolean} | undefined} */ (undefined);

    const source = new EventSource(`api/runs/${id}/events`);
    for (const type of TYPES) {
      source.addEventListener(type, (event) => {
        this.take(JSON.parse(/** @type {MessageEvent} */ (event).data));
        if (!this.isRunning) source.close();
        onChange();
      });
    }
    // The browser resumes a broken stream by itself, and would do so for ever.
    let breaks = 0;
    source.onopen = () => (breaks = 0);
    source.onerror = () => {
      if (++breaks < 2 && source.readyState !== EventSource.CLOSED) return;
      source.close();
      this.failure = { message: "the connection to the lab was lost" };
      onChange();
    };
  }

  get isRunning() {
    return !this.result && !this.failure;
  }

  /** @param {{type: string, step?: number, total_steps?: number, data: any}} event */
  take({ type, step, total_steps, data }) {
    this.step = step ?? this.step;
    this.totalSteps = total_steps ?? this.totalSteps;
    if (type === "run_started") {
      this.config = data.config;
      this.backend = data.execution.selected_backend;
    }
    if (type === "metric") this.measure(data.name, data.series ?? "", step, data.value);
    if (type === "snapshot") this.snapshots.push({ ...data, step });
    if (type === "log") this.log += `${data.message}\n`;
    if (type === "run_completed") this.result = data;
    if (type === "run_failed") this.failure = data;
  }

  /**
   * @param {string} metric @param {string} name
   * @param {number | undefined} step @param {number | null} value
   */
  measure(metric, name, step, value) {
    const all = this.metrics.get(metric) ?? [];
    this.metrics.set(metric, all);
    let series = all.find((each) => each.name === name);
    if (!series) all.push((series = { name, style: "line", x: [], y: [] }));
    series.x.push(step ?? series.x.length + 1);
    series.y.push(value);
  }
}
