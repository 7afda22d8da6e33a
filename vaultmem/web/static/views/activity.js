// Writes as charts.
import { get, withQuery } from "../api.js";
import { h } from "../dom.js";
import { live, polled } from "../live.js";
import { bars, card, choice, colourOf, heading, longDate, number, plural, tag, vaultChoice } from "../parts.js";
import { go, here } from "../router.js";

const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
const short = (day) => new Date(`${day}T12:00`).toLocaleDateString("en-GB", { day: "numeric", month: "short" });

function columns(days, agents) {
  const rows = Object.entries(days);
  const most = Math.max(2, ...rows.map(([, counts]) => sum(counts)));
  const step = 10 ** Math.floor(Math.log10(most / 2));
  const top = 2 * step * Math.ceil(most / 2 / step);
  const column = ([day, counts]) => {
    const own = agents.filter((agent) => Object.hasOwn(counts, agent));
    const title = [longDate(day), ...own.map((agent) => `${agent}: ${counts[agent]}`)].join("\n");
    return h("", { title }, own.map((agent) => h("i", { style: { height: `${(100 * counts[agent]) / top}%`, background: colourOf(agent) } })));
  };
  return h(
    ".chart",
    { role: "img", "aria-label": `Writes on each of ${rows.length} days, at most ${most}` },
    h(".scale", [top, top / 2, 0].map((mark) => h("span", number(mark)))),
    h(`.columns${rows.length > 100 ? ".dense" : ""}`, rows.map(column)),
    h(".dates", [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", short(rows[Math.round(share * (rows.length - 1))][0])))),
  );
}

export default async function activity({ days: span = "30", vault }) {
  const spans = choice("Period", { 7: "Week", 30: "Month", 90: "Quarter", 365: "Year" }, span, (value) => go(here({ days: value })));
  const controls = h(".buttons", vaultChoice(polled.vaults, vault), spans);
  const own = { vault: vault ?? polled.vaults[0] };
  const draw = ({ days, agents, types }) => [
    heading("Activity", `${plural(sum(agents), "write")} in ${plural(Object.keys(days).length, "day")} of the server's time zone. Merges are not counted.`, controls),
    card("By day", h("span.meta", Object.keys(agents).slice(0, 8).map(tag)), columns(days, Object.keys(agents))),
    h(
      ".grid",
      card("By agent", "", bars(agents, (agent) => withQuery("/timeline", { agent, ...own }))),
      card("By type", "Writes to your pages that still exist", bars(types, (type) => (type === "untyped" ? null : withQuery("/", { type, ...own })))),
    ),
  ];
  return h(".view", await live(() => get("ui/activity", { days: span, vault }), draw).ready);
}
