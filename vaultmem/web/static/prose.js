// A rendered page: its math and diagrams, which load their libraries on first use, and finding a place in it.
import { h } from "./dom.js";
import { decoded } from "./router.js";

const KATEX = "/static/vendor/katex-0.19.4/katex.min";

const loaded = (element) =>
  new Promise((resolve, reject) => {
    Object.assign(element, { onload: () => resolve(element), onerror: reject });
    document.documentElement.append(element);
  });

let katexReady;

async function drawMath(element) {
  await (katexReady ??= Promise.all([loaded(h("script", { src: `${KATEX}.js` })), loaded(h("link", { rel: "stylesheet", href: `${KATEX}.css` }))]));
  const source = element.textContent;
  try {
    katex.render(source, element, { displayMode: element.matches(".display"), strict: false, maxSize: 30 });
  } catch (error) {
    Object.assign(element, { textContent: source, title: error.message });
  }
}

let frame;
let drawing = Promise.resolve();
const diagrams = new Map();

async function svgOf(source, isDark) {
  frame ??= loaded(h("iframe.offscreen", { src: "/static/diagram/frame.html", sandbox: "allow-scripts", "aria-hidden": "true", tabindex: -1 }));
  const { port1, port2 } = new MessageChannel();
  (await frame).contentWindow.postMessage({ source, isDark }, "*", [port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

async function drawDiagram(block) {
  const { theme } = document.documentElement.dataset;
  const isDark = theme === "dark" || (theme !== "light" && matchMedia("(prefers-color-scheme: dark)").matches);
  const code = block.querySelector("pre");
  const key = `${isDark} ${code.textContent}`;
  if (!diagrams.has(key)) diagrams.set(key, (drawing = drawing.then(() => svgOf(code.textContent, isDark))));
  const { svg, problem } = await diagrams.get(key);
  if (!svg) return block.append(h("p.notice", `This diagram cannot be drawn: ${problem}`));
  const picture = h("img.diagram", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: "Diagram; its source follows" });
  block.replaceChildren(picture, h("details", h("summary", "Source"), code));
}

// The server has sanitised it, and the content security policy stands behind that.
export function prose(html, kind = "prose") {
  const element = h(`.${kind}`);
  element.innerHTML = html;
  for (const math of element.querySelectorAll(".math")) drawMath(math);
  for (const block of element.querySelectorAll(".mermaid")) drawDiagram(block);
  for (const item of element.querySelectorAll("li[data-task]")) {
    const mark = item.dataset.task;
    const box = h("span.box", { role: "img", "aria-label": mark === " " ? "Open" : /x/i.test(mark) ? "Done" : mark }, /[ xX]/.test(mark) ? "" : mark);
    (item.querySelector(":scope > p:first-child") ?? item).prepend(box);
  }
  return element;
}

// Headings carry no ids, since a page could use one to shadow a name of ours.
function target(within, wanted) {
  const all = (selector) => [...within.querySelectorAll(`.prose :is(${selector}):not(.embed *)`)];
  const line = /^line=(\d+)$/.exec(wanted);
  if (line) return all("[data-line]").findLast((block) => Number(block.dataset.line) <= Number(line[1]));
  if (wanted.startsWith("[^")) return all("[data-footnote]").find((note) => `[^${note.dataset.footnote}]` === wanted);
  if (wanted.startsWith("^")) return all(".block-id").find((id) => id.textContent === wanted)?.parentElement;
  const plain = (text) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  const headings = [...within.querySelectorAll("h1"), ...all("h2, h3, h4, h5, h6")].sort((a, b) => (a.compareDocumentPosition(b) & 2 ? 1 : -1));
  const named = (name, from) => {
    const among = headings.slice(headings.indexOf(from) + 1);
    return among.find((one) => one.textContent.trim() === name) ?? among.find((one) => plain(one.textContent) === plain(name));
  };
  return named(wanted) ?? wanted.split("#").reduce((outer, name) => named(name, outer), null);
}

export function reveal(within) {
  const found = location.hash.length > 1 && target(within, decoded(location.hash.slice(1)));
  if (!found) return;
  for (let folded = found; (folded = folded.parentElement.closest("details")); ) folded.open = true;
  const { top } = found.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) found.scrollIntoView({ block: found.offsetHeight > innerHeight / 2 ? "start" : "center" });
  found.animate({ background: ["var(--mark)", "transparent"] }, 1500);
}
