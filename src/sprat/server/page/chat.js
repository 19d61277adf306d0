import { Answer } from "./answer.js";
import { chatModels, streamChat } from "./api.js";
import { element } from "./markdown.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const model = /** @type {HTMLSelectElement} */ (byId("model"));
const message = /** @type {HTMLTextAreaElement} */ (byId("message"));
const dialog = /** @type {HTMLDialogElement} */ (byId("settings"));
const fields = /** @type {HTMLFormElement} */ (byId("fields"));
const [turns, scroller, send] = ["turns", "scroller", "send"].map(byId);

/** @type {import("./api.js").Message[]} */
let conversation = [];
/** @type {AbortController | null} */
let running = null;

/** Keeps the end in view through a change, unless the reader has scrolled away from it.
 * @param {() => void} change */
function following(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 48;
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {unknown} error */
function showError(error) {
  const text = error instanceof TypeError ? "The server cannot be reached." : String(error);
  following(() => turns.append(element("p", { className: "error" }, [text])));
}

/** @param {import("./api.js").Message[]} messages */
function requestFor(messages) {
  const { system, reasoning_effort, ...numbers } = Object.fromEntries(new FormData(fields));
  const given = Object.entries(numbers).filter(([, text]) => text !== "");
  return {
    model: model.value,
    messages: system ? [{ role: "system", content: system }, ...messages] : messages,
    reasoning_effort: reasoning_effort || null,
    ...Object.fromEntries(given.map(([name, text]) => [name, Number(text)])),
  };
}

/** @param {AbortController | null} controller */
function setRunning(controller) {
  running = controller;
  send.textContent = running ? "Stop" : "Send";
  turns.setAttribute("aria-busy", String(running !== null));
}

/** @param {string} text */
async function ask(text) {
  const history = conversation; // a new chat replaces it meanwhile
  const question = { role: "user", content: text };
  const bubble = element("p", { className: "user" }, [text]);
  const answer = new Answer();
  const controller = new AbortController();
  for (const error of turns.querySelectorAll(".error")) error.remove();
  turns.append(bubble, answer.root);
  scroller.scrollTop = scroller.scrollHeight;
  setRunning(controller);

  let frame = 0;
  const draw = () => following(() => answer.draw());
  try {
    await streamChat(requestFor([...history, question]), controller.signal, (chunk) => {
      answer.add(chunk);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(draw);
    });
  } catch (error) {
    answer.stop();
    if (!controller.signal.aborted) showError(error);
  }
  draw();
  setRunning(null);
  if (answer.tokens > 0) {
    history.push(question, answer.message);
  } else if (history === conversation) {
    // The message goes back into the box, to be changed or sent again.
    for (const node of [bubble, answer.root]) node.remove();
    message.value = [text, message.value].filter(Boolean).join("\n");
  }
}

function sendMessage() {
  const text = message.value;
  if (running || !text.trim()) return;
  message.value = "";
  ask(text);
}

function stop() {
  if (running) running.abort();
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  running ? stop() : sendMessage();
  message.focus();
};

message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  sendMessage();
});

document.onkeydown = (event) => {
  if (event.key === "Escape" && !dialog.open) stop();
};

byId("clear").onclick = () => {
  stop();
  conversation = [];
  turns.replaceChildren();
  message.focus();
};

byId("open-settings").onclick = () => dialog.showModal();
dialog.onclose = () => {
  localStorage.setItem("settings", JSON.stringify(Object.fromEntries(new FormData(fields))));
};

chatModels().then((ids) => {
  model.append(...ids.map((id) => new Option(id)));
  if (ids.length === 0) showError("No model here has a chat template; serve one with --template.");
}, showError);

for (const [name, value] of Object.entries(JSON.parse(localStorage.getItem("settings") || "{}"))) {
  if (fields[name]) fields[name].value = value;
}
