// What agents were given lately, and why.
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { ago, empty, heading, pageLink, pager, select, tag } from "../parts.js";
import { go, here } from "../router.js";

const MOMENTS = { briefing: "At a session's start", prompt: "For a prompt", call: "Before a call, which it stopped", error: "For a failed command", file: "For a file", recall: "Asked for with recall" };

function delivery({ time, agent, project, moment, items }) {
  const row = ([address, text, why]) => h("li", h(".stack", h("span.excerpt", text), h("small", address && [pageLink(address), " · "], `Why: ${why}`)));
  const about = h("span.meta", tag(agent), project && h("span", project), h("time", { title: time }, ago(time)));
  return h("section.card.need", h("header", h("h2", MOMENTS[moment]), about), h("ul.rows", items.map(row)));
}

export default async function given({ moment = "", offset }) {
  const draw = (found) =>
    found.total
      ? [found.deliveries.map(delivery), pager(found, offset, (next) => go(here({ offset: next || null })))]
      : empty("Nothing yet", "This fills as hooks and recalls give agents memory.");
  const moments = select("Moment", [["", "Any moment"], ...Object.entries(MOMENTS)], moment, (value) => go(here({ moment: value, offset: null })));
  const list = await live(() => get("ui/given", { moment, offset }), draw, "given").ready;
  return h(".view.narrow", heading("Given", "What agents on this machine were given in the last week, and why.", moments), list);
}
