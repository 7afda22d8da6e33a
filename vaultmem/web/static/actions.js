// Changing the vault: buttons, the dialog for typing a text, and the notice that offers to undo.
import { send } from "./api.js";
import { dialog, fill, h, icon } from "./dom.js";
import { poll, refresh } from "./live.js";
import { session } from "./store.js";

export const notices = h(".notices", { "aria-live": "polite" });

const UNDO_KEY_MILLISECONDS = 30_000;
const MAX_SENT = 8;
let told = {};

// A key is pressed by accident, so it undoes only what was just done on this screen.
export function undoByKey() {
  told.isByKey = told.place === location.pathname && Date.now() - told.time < UNDO_KEY_MILLISECONDS;
  if (told.isByKey) document.querySelector("[data-undo]")?.click();
}

export function tell(text, { details = [], undo, isProblem } = {}) {
  told = { place: location.pathname, time: Date.now() };
  const close = h("button.plain", { "aria-label": "Close the notice", onclick: () => fill(notices) }, icon("close"));
  const words = h(".stack", h("span", text), details.map((line) => h("small", line)));
  fill(notices, h(`.toast${isProblem ? ".failed" : ""}`, { role: isProblem && "alert" }, words, undo && button("Undo", undo, { "data-undo": true }), close));
}

// Throws if the server refuses, so that a form can keep its text.
export async function act(name, values, done, details = []) {
  const result = await send("POST", `ui/actions/${name}`, values);
  const [commits, items] = [result.commits ?? [result.commit].filter(Boolean), result.settled ?? []];
  const text = typeof done === "function" ? done(result) : done;
  const undo = commits.length + items.length > 0 && (() => act("undo", { commits, items }, "Undone.", told.isByKey ? [`That was: ${text}`] : []));
  const sent = (result.sent ?? []).map(({ change, path }, at, all) => (at < MAX_SENT ? `Sent: ${path} (${change})` : at === MAX_SENT && `And ${all.length - at} more.`));
  tell(text, { details: [...details, ...sent.filter(Boolean), ...(result.hints ?? result.notes ?? [])], undo });
  poll();
  refresh(["vault"]);
  return result;
}

export function button(label, work, attributes = {}) {
  const onclick = async ({ currentTarget: element, detail: clicks }) => {
    if (element.ariaDisabled === "true" || clicks > 1) return; // by a second click, the next row's button may be there
    element.ariaDisabled = true; // a disabled button would lose the focus
    try {
      await work();
    } catch (error) {
      tell(error.message, { isProblem: true });
      refresh(["vault"]);
    }
    element.ariaDisabled = false;
  };
  return !session.readOnly && h("button", { type: "button", onclick, onkeydown: (event) => event.repeat && event.key === "Enter" && event.preventDefault(), ...attributes }, label);
}

export const field = (label, control) => h("label.entry", h("span", label), control);

// `submit` gets the text. The dialog stays open until that has worked.
export function ask({ title, text = "", verb = "Save", before, after, submit }) {
  const problem = h("p.problem", { role: "alert" });
  const onkeydown = (event) => event.key === "Enter" && !event.isComposing && (event.preventDefault(), form.requestSubmit());
  const input = h("textarea", { rows: 4, required: true, onkeydown }, text);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = true;
    await submit(input.value).then(() => element.close(), (error) => fill(problem, error.message));
    form.ariaBusy = false;
  };
  const buttons = h(".controls", h("button.primary", verb), h("button", { type: "button", onclick: () => element.close() }, "Cancel"));
  const form = h("form.ask", { onsubmit }, h("h2", title), before, field("Text", input), after, problem, buttons);
  const element = dialog(title, form);
}
