// What recall would give an agent, or pages by keyword.
import { get } from "../api.js";
import { debounced, h, icon } from "../dom.js";
import { live, polled } from "../live.js";
import { choice, empty, fileChip, number, plural, select, tag, vaultChoice } from "../parts.js";
import { here, note, pageUrl } from "../router.js";
import { shared } from "../store.js";

export const MODES = { passages: "Passages", pages: "Pages" };
export const budgets = (current) =>
  [...new Set([500, 1000, 2000, 4000, 8000, Number(current) || 2000])].sort((a, b) => a - b).map((size) => [size, `${number(size)} tokens`]);
const TYPES = "topic entity source synthesis knowledge decision maxim journal episode incident audit loop runbook pipeline checklist";
const FILLER = /^(the|and|for|did|does|how|why|what|when|who|which|where|our|are|was|with|that|this|from)$/i;
const MARKUP = /(?<=^|\s)(#+ |\^f[0-9a-f]{7}\b)|\[(confidence|project|by):: [^\]]*\]/g;

function marked(text, query) {
  const words = (query.match(/[\p{L}\p{N}]{3,}|[\p{sc=Han}]{2}/gu) ?? []).filter((word) => !FILLER.test(word)).slice(0, 30);
  if (!words.length) return text;
  const roots = words.map((word) => (/^[a-z]+$/i.test(word) ? `\\b${word.replace(/(?<=....)(ing|ed|s)$/, "")}[a-z]*` : word));
  return text.split(new RegExp(`(${roots.join("|")})`, "i")).map((part, index) => (index % 2 ? h("mark", part) : part));
}

const isDoubt = (code) => ["changed", "moved"].includes(code?.state);

function passage(found, query, isPast) {
  const flags = [found.conflict && "open conflict", found.unreviewed && "not yet reviewed", found.other_project && `from ${found.other_project}`, isDoubt(found.code) && found.code.note];
  const href = `${pageUrl(found.address)}${isPast ? `?rev=${found.rev}` : ""}#line=${found.line}`;
  const section = found.section && found.section !== found.title && h("span.muted", ` › ${found.section}`);
  return h(
    "a.card.passage",
    { href, "data-result": true },
    h("header", h("h2", found.title, section), h("span.cost", plural(found.tokens, "token"))),
    h("p.excerpt", marked(found.text, query)),
    h(".meta", [found.address, found.project, found.date, `score ${found.score.toFixed(2)}`].map((text) => text && h("span", text)), flags.map((flag) => flag && h("span.flag", flag))),
  );
}

function passages(found, { q, budget, as_of: day }) {
  const notes = found.notes.map((text) => h("p.notice", text));
  if (!found.passages.length) return [notes, empty("An agent would get nothing", found.matches ? "The budget is too small." : "No passage matches. Try other words, or any type.")];
  const shares = found.passages.map(({ tokens }) => h("i", { style: { width: `${(100 * tokens) / budget}%` } }));
  const total = h("p", h("strong", plural(found.tokens, "token")), ` of ${number(Number(budget))}, in ${plural(found.passages.length, "passage")} with their headings`);
  return [
    notes,
    h(".spent", total, h(".meter", shares)),
    found.passages.map((one) => passage(one, q, day)),
    found.related.length > 0 && !day && h(".chips", h("span.muted", "Related"), found.related.map((address) => fileChip(address))),
  ];
}

function pages({ results, notes }, { q, type, tag: wanted, count }, change) {
  if (!results.length) return q || type || wanted ? empty("No page matches", "Try other words, or any type.") : empty("No pages of your own yet", "Ask an agent to remember something, or write a note in Obsidian.");
  const row = (found) =>
    h(
      "a.result",
      { href: pageUrl(found.address), "data-result": true },
      h("header", h("h2", found.title), tag(found.type), polled.vaults.length > 0 && h("small", found.vault), found.unreviewed && h("span.flag", "not yet reviewed"), h("time", found.date)),
      h("p", marked(found.snippet.replace(MARKUP, ""), q)),
    );
  const more = results.length > count && h("button.earlier", { onclick: () => change("count")(2 * count) }, "Show more");
  const title = q || type || wanted ? `${more ? "The first " : ""}${plural(Math.min(results.length, count), "page")}` : "Recently changed";
  return [notes.map((text) => h("p.notice", text)), h("h2.label", title), h(".card.list", results.slice(0, count).map(row)), more];
}

export default async function search(given) {
  const state = { q: "", type: "", tag: "", as_of: "", vault: "", mode: shared.search.mode, budget: shared.search.budget, ...given };
  const fetch = async () => {
    const asked = { ...state, q: state.q.trim(), vault: state.vault || "all", count: Number(state.count) || shared.search.limit };
    const { q, type, vault } = asked;
    budget.hidden = day.hidden = state.mode === "pages" || Boolean(state.tag);
    const found = q && !budget.hidden ? get("recall", { q, type, vault, budget: asked.budget, as_of: asked.as_of, visit: false }) : get("search", { q, type, vault, tag: asked.tag, limit: asked.count + 1 });
    return [await found, asked];
  };
  const change = (key) => (value) => {
    if (!results.isConnected) return;
    Object.assign(state, { count: null, [key]: value });
    note({ count: null, [key]: value });
    results.reload();
  };
  const typed = debounced(change("q"), 160);
  const input = h("input", {
    type: "search", value: state.q, maxlength: 2000, "aria-label": "Search", "data-focus": true,
    placeholder: "Ask what an agent would ask", oninput: () => typed(input.value),
  });
  const budget = select("Budget", budgets(state.budget), state.budget, change("budget"));
  const day = h("label.tick.muted", "As of", h("input", { type: "date", value: state.as_of, onchange: ({ target }) => change("as_of")(target.value) }));
  const types = [["", "Any type"], ...[...new Set([...TYPES.split(" "), state.type])].filter(Boolean).map((name) => [name, name])];
  const tagged = state.tag && h("a.button", { href: here({ tag: null }), title: "Remove this filter" }, `#${state.tag} ×`);
  const results = live(fetch, ([found, asked]) => (found.passages ? passages : pages)(found, asked, change));
  return h(
    ".view.narrow",
    h("header.top", h("", h("h1", "Search"), h("p", "See what recall gives an agent, and what it costs."))),
    h("label.search-box", icon("search"), input, h("kbd", "/")),
    h(".controls", choice("Show", MODES, state.mode, change("mode")), select("Type", types, state.type, change("type")), vaultChoice(polled.vaults, state.vault, "All vaults"), budget, day, tagged),
    h(".results", { "aria-live": "polite" }, await results.ready),
  );
}
