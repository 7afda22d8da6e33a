// Every write, and one commit with its diff. Days and times are the server's, as in `vaultmem history`.
import { act, button } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { live, polled } from "../live.js";
import { byline, diff, empty, fileChip, heading, longDate, number, pager, plural, select, vaultChoice } from "../parts.js";
import { go, here } from "../router.js";

const [dayOf, clock] = [(time) => longDate(time.slice(0, 10)), (time) => time.slice(11, 16)];
const chips = ({ files, count }) => [files.map((file) => fileChip(file.address, file)), count > files.length && h("span.muted", `and ${number(count - files.length)} more`)];

function days(writes) {
  const row = ({ commit: one, ...changed }) =>
    h(".write", h("time", clock(one.time)), h("", h("a.summary", { href: `/commit/${one.commit}` }, one.summary), h(".meta", byline(one), polled.vaults.length > 0 && h("span", `in ${one.vault}`), chips(changed))));
  return [...Map.groupBy(writes, (write) => dayOf(write.commit.time))].map(([day, own]) => [h("h2.label", day), h(".card.list", own.map(row))]);
}

export default async function timeline({ agent = "", machine = "", vault = "", offset }) {
  const filter = (label, key, anyone, known, current) =>
    select(label, [["", anyone], ...[...new Set([...known, current])].filter(Boolean).map((name) => [name, name])], current, (name) => go(here({ [key]: name, offset: null })));
  const draw = (found) => [
    heading("Timeline", `${plural(found.total, "commit")}, in the server's time zone.`, h(".buttons", filter("Writer", "agent", "Everyone", found.writers, agent), filter("Machine", "machine", "Any machine", found.machines, machine), vaultChoice(polled.vaults, vault, "All vaults"))),
    found.writes.length ? days(found.writes) : empty("No writes", "No commit passes these filters."),
    pager(found, offset, (next) => go(here({ offset: next || null }))),
  ];
  return h(".view.narrow", await live(() => get("ui/timeline", { agent, machine, vault, offset }), draw).ready);
}

export async function commit(_, id) {
  const found = await get("ui/commit", { id });
  const entry = found.commit;
  const undo = button("Undo this commit", () => act("undo", { commits: [entry.commit], items: [] }, `Reverted: ${entry.summary}`));
  return h(
    "article.view.narrow.page",
    h("p.path", h("a", { href: "/timeline" }, "Timeline"), ` / ${entry.commit.slice(0, 12)}`),
    h("h1", entry.summary),
    h(".meta", byline(entry), h("span", `${dayOf(entry.time)}, ${clock(entry.time)}`), entry.episode && h("span", `episode ${entry.episode}`)),
    h(".chips.controls", chips(found)),
    diff(found.diff),
    h("p.muted.after", found.no_undo || undo || ["To revert it: ", h("code", `vaultmem undo ${entry.commit.slice(0, 12)}`)]),
  );
}
