// Changing the vault: buttons, the dialog for typing a text, and the notice that offers to undo.
import { send } from "./api.js";
import { dialog, fill, h, icon } from "./dom.js";
import { poll, refresh } from "./live.js";
import { session } from "./store.js";

export const notices = h(".notices", { "aria-live": "polite" });

export function tell(text, { details = [], undo, isProblem } = {}) {
  const close = h("button.plain", { "aria-label": "Close the notice", onclick: () => fill(notices) }, icon("close"));
  const words = h(".stack", h("span", text), details.map((line) => h("small", line)));
  fill(notices, h(`.toast${isProblem ? ".failed" : ""}`, { role: isProblem && "alert" }, words, undo && button("Undo", undo, { "data-undo": true }), close));
}

// Throws if the server refuses, so that a form can keep its text.
export async function act(name, values, done) {
  const result = await send("POST", `ui/actions/${name}`, values);
  const [commits, items] = [result.commits ?? [result.commit].filter(Boolean), result.settled ?? []];
  const undo = commits.length + items.length > 0 && (() => act("undo", { commits, items }, "Undone."));
  tell(typeof done === "function" ? done(result) : done, { details: result.hints ?? result.notes, undo });
  poll();
  refresh(["vault"]);
  return result;
}

export function button(label, work, attributes = {}) {
  const onclick = async ({ currentTarget: element }) => {
    if (element.ariaDisabled === "true") return;
    element.ariaDisabled = true; // a disabled button would lose the focus
    try {
      await work();
    } catch (error) {
      tell(error.message, { isProblem: true });
      refresh(["vault"]);
    }
    element.ariaDisabled = false;
  };
  return !session.readOnly && h("button", { type: "button", onclick, ...attributes }, label);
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
