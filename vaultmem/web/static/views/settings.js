import { tell } from "../actions.js";
import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { card, choice, heading, select } from "../parts.js";
import { appearance, drafts, loadShared, session, setAppearance, share, shared } from "../store.js";
import { MODES, budgets } from "./search.js";

const row = (label, about, control) => h(".setting", h(".stack", h("span", label), h("small", about)), control);
const own = (key, label, about, options) => row(label, about, choice(label, options, appearance[key], (value) => setAppearance({ [key]: value })));

function sharedRows(save) {
  const hidden = h("input", {
    value: shared.graph.hidden.join(", "), placeholder: "episode, journal", "aria-label": "Hidden types", maxlength: 2000,
    onchange: () => save("graph", { hidden: hidden.value.toLowerCase().split(",").map((name) => name.trim()).filter(Boolean) }),
  });
  return [
    row("Search shows", "", choice("Search shows", MODES, shared.search.mode, (mode) => save("search", { mode }))),
    row("Budget", "An agent's default is 2,000", select("Budget", budgets(shared.search.budget), shared.search.budget, (size) => save("search", { budget: Number(size) }))),
    row("Pages listed", "", select("Pages listed", [10, 20, 50, 100].map((size) => [size, size]), shared.search.limit, (size) => save("search", { limit: Number(size) }))),
    row("Unlinked pages in the graph", "", choice("Unlinked pages", { false: "Hide", true: "Show" }, shared.graph.orphans, (value) => save("graph", { orphans: value === "true" }))),
    row("Types hidden in the graph", "", hidden),
  ];
}

export default async function settings() {
  const status = h("span", { role: "status" }, "Shared by all browsers");
  const save = (group, change) =>
    share(group, () => change).then(
      () => fill(status, "Saved for all browsers"),
      (error) => (fill(status, h("span.problem", `Not saved. ${error.message}`)), fill(region, sharedRows(save))),
    );
  const region = live(loadShared, () => sharedRows(save), "settings");
  const onchange = (event) => setAppearance({ obsidian: event.target.value.trim() });
  const signOut = () =>
    send("DELETE", "session").then(
      () => (drafts.clear(), location.assign("/")),
      (error) => tell(`You are still signed in. ${error.message}`, { isProblem: true }),
    );
  return h(
    ".view.narrow.settings",
    heading("Settings", "None of these is stored in the vault."),
    card(
      "Appearance",
      "This browser only",
      own("theme", "Theme", "", { system: "System", light: "Light", dark: "Dark" }),
      own("size", "Text size", "", { small: "Small", normal: "Normal", large: "Large" }),
      own("pages", "Open pages", "", { panel: "Beside the view", full: "In full" }),
      row("Name in Obsidian", "If this device's copy has another name", h("input", { value: appearance.obsidian, placeholder: session.vault, "aria-label": "Name in Obsidian", onchange })),
    ),
    card("Search and graph", status, await region.ready),
    card("Session", "", row(session.readOnly || "Signed in to read and write", "Changing the token signs every browser out", h("button", { onclick: signOut }, "Sign out"))),
  );
}
