// The page's calls to the server. Addresses are relative, so it also works behind a proxy's prefix.

/**
 * @typedef {{role: string, content: string, reasoning_content?: string}} Message
 * @typedef {{content?: string, reasoning_content?: string}} Delta
 * @typedef {object} Chunk
 * @property {{delta: Delta, finish_reason: string | null}[]} choices
 * @property {{completion_tokens: number} | null} usage
 */

/** @param {string} path @param {RequestInit} [options] */
async function request(path, options) {
  // Without the name and password, which a page's own address may have and fetch() refuses.
  const response = await fetch(new URL(path, location.origin + location.pathname), options);
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @returns {Promise<string[]>} */
export async function chatModels() {
  /** @type {{data: {id: string, task: string}[]}} */
  const { data } = await (await request("v1/models")).json();
  return data.filter((model) => model.task === "chat").map((model) => model.id);
}

/** @param {object} fields @param {AbortSignal} signal @param {(chunk: Chunk) => void} onChunk */
export async function streamChat(fields, signal, onChunk) {
  const body = JSON.stringify({ ...fields, stream: true, stream_options: { include_usage: true } });
  const response = await request("v1/chat/completions", { method: "POST", body, signal });
  const stream = /** @type {ReadableStream<Uint8Array>} */ (response.body);
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = "", piece; !(piece = await reader.read()).done; ) {
    const events = (unread + piece.value).split("\n\n");
    unread = String(events.pop());
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      onChunk(chunk);
    }
  }
  throw new Error("the server ended the answer early");
}
