import { element, showMarkdown } from "./markdown.js";

/** An answer on the page, as it arrives. */
export class Answer {
  constructor() {
    /** @type {import("./api.js").Message} */
    this.message = { role: "assistant", content: "", reasoning_content: "" };
    this.tokens = 0;
    this.firstAt = 0;
    this.lastAt = 0;
    this.remark = "";

    this.thinking = element("div");
    this.fold = element("details", {}, [element("summary", {}, ["Thinking"]), this.thinking]);
    this.text = element("div", { className: "answer" });
    this.speed = element("div", { className: "speed" });
    this.root = element("article", { className: "assistant" }, [this.fold, this.text, this.speed]);
    this.draw();
  }

  /** @param {import("./api.js").Chunk} chunk */
  add({ choices, usage }) {
    for (const { delta, finish_reason } of choices) {
      if (finish_reason === "length") this.remark = "reached the limit";
      if (!delta.content && !delta.reasoning_content) continue;
      this.message.content += delta.content || "";
      this.message.reasoning_content += delta.reasoning_content || "";
      this.lastAt = performance.now();
      if (++this.tokens === 1) this.firstAt = this.lastAt;
    }
    if (usage) this.tokens = usage.completion_tokens; // until then, a chunk counts as one
  }

  stop() {
    this.remark = "stopped";
  }

  draw() {
    this.fold.hidden = !this.message.reasoning_content;
    this.thinking.textContent = this.message.reasoning_content || "";
    showMarkdown(this.text, this.message.content);
    const seconds = (this.lastAt - this.firstAt) / 1000;
    const parts = [
      this.tokens > 0 && `${this.tokens} token${this.tokens === 1 ? "" : "s"}`,
      seconds > 0.05 && `${((this.tokens - 1) / seconds).toFixed(1)} tokens/s`,
      this.remark,
    ];
    this.speed.textContent = parts.filter(Boolean).join(" · ") || "Reading…";
  }
}
