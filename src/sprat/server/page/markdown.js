// The Markdown that models write, as elements. Text only ever becomes text nodes, so nothing that a
// model says can run a script or fetch an image.

const FENCE = /^\s*(`{3,}|~{3,})\s*([^`\s]*)[^`]*$/;
const HEADING = /^(#{1,6})\s+(.*)/;
const RULE = /^\s*([-*_])\s*\1\s*\1[-*_\s]*$/;
const ITEM = /^(\s*)(?:[-*+]|(\d{1,9})[.)])\s+/;
const QUOTE = /^\s*> ?/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const SPAN = new RegExp(
  [
    /(?<ticks>`{1,3})(?<code>.+?)\k<ticks>/,
    /\*\*(?<strong>\S.*?)\*\*/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_](?:[^*_]*[^\s*_])?)\k<mark>(?!\w)/,
    /\[(?<label>[^[\]]+)\]\((?<url>https?:\/\/[^\s)]+)\)/,
  ].map((pattern) => pattern.source).join("|"),
  "g",
);
const DEEPEST = 12;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

/** @param {string} text @returns {(Node | string)[]} */
function spans(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.matchAll(SPAN)) {
    const { code, strong, em, label, url } = match.groups || {};
    nodes.push(text.slice(end, match.index));
    end = Number(match.index) + match[0].length;
    if (code) nodes.push(element("code", {}, [code]));
    if (strong) nodes.push(element("strong", {}, spans(strong)));
    if (em) nodes.push(element("em", {}, spans(em)));
    if (url) nodes.push(element("a", { href: url, rel: "noreferrer", target: "_blank" }, [label]));
  }
  return [...nodes, text.slice(end)];
}

/** @param {string} language @param {string} text */
function codeBlock(language, text) {
  const copy = element("button", { type: "button", hidden: !navigator.clipboard }, ["Copy"]);
  copy.onclick = async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
  const code = element("pre", { tabIndex: 0 }, [element("code", {}, [text])]);
  return element("figure", {}, [element("figcaption", {}, [language || "text", copy]), code]);
}

/** @param {string} line @param {"th" | "td"} tag */
function tableRow(line, tag) {
  const cells = line.trim().replace(/^\||\|$/g, "").split("|");
  return element("tr", {}, cells.map((cell) => element(tag, {}, spans(cell.trim()))));
}

/** @param {string} line */
const indentOf = (line) => line.length - line.trimStart().length;

/** Removes the lines from the start that `belongs` accepts.
 * @param {string[]} lines @param {(line: string) => boolean} belongs */
function takeWhile(lines, belongs) {
  const end = lines.findIndex((line) => !belongs(line));
  return lines.splice(0, end < 0 ? lines.length : end);
}

/** @param {string[]} lines @param {RegExpMatchArray} first @param {number} depth */
function takeList(lines, first, depth) {
  const list = first[2] ? element("ol", { start: Number(first[2]) }) : element("ul");
  for (let item; (item = (lines[0] || "").match(ITEM)) && !item[2] === !first[2]; ) {
    const width = item[0].length;
    const opening = String(lines.shift()).slice(width);
    const rest = takeWhile(lines, (line) => !line.trim() || indentOf(line) > first[1].length);
    const inner = rest.map((line) => line.slice(Math.min(width, indentOf(line))));
    list.append(element("li", {}, blocks([opening, ...inner], depth + 1)));
  }
  return list;
}

/** @param {string[]} lines The first is not blank. @param {number} depth @returns {HTMLElement} */
function takeBlock(lines, depth) {
  const item = lines[0].match(ITEM);
  if (depth < DEEPEST && item && !RULE.test(lines[0])) return takeList(lines, item, depth);
  if (depth < DEEPEST && QUOTE.test(lines[0])) {
    const quoted = takeWhile(lines, (line) => QUOTE.test(line));
    return element("blockquote", {}, blocks(quoted.map((x) => x.replace(QUOTE, "")), depth + 1));
  }
  const first = String(lines.shift());
  const fence = first.match(FENCE);
  if (fence) {
    const code = takeWhile(lines, (line) => !line.trim().startsWith(fence[1]));
    lines.shift();
    return codeBlock(fence[2], code.join("\n"));
  }
  const heading = first.match(HEADING);
  if (heading) return element(heading[1].length < 3 ? "h2" : "h3", {}, spans(heading[2]));
  if (RULE.test(first)) return element("hr");
  if (first.includes("|") && TABLE_RULE.test(lines[0] || "")) {
    const rows = takeWhile(lines, (line) => line.includes("|")).slice(1);
    return element("table", {}, [tableRow(first, "th"), ...rows.map((row) => tableRow(row, "td"))]);
  }
  const openers = [FENCE, HEADING, RULE, ITEM, QUOTE, /^\s*(\||$)/];
  const rest = takeWhile(lines, (line) => !openers.some((opener) => opener.test(line)));
  return element("p", {}, spans([first, ...rest].join("\n")));
}

/** @param {string[]} lines @param {number} depth */
function blocks(lines, depth) {
  const all = [];
  while (lines.length > 0) {
    if (lines[0].trim()) all.push(takeBlock(lines, depth));
    else lines.shift();
  }
  return all;
}

/** Leaves the blocks that have not changed, so that a selection in them survives streaming.
 * @param {HTMLElement} target @param {string} text */
export function showMarkdown(target, text) {
  const fresh = blocks(text.split(/\r?\n/), 0);
  while (target.children.length > fresh.length) target.children[fresh.length].remove();
  fresh.forEach((block, index) => {
    const old = target.children[index];
    if (!old) target.append(block);
    else if (!old.isEqualNode(block)) old.replaceWith(block);
  });
}
