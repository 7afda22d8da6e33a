// Edit a page beside its preview. The draft outlasts a failed save, a reload and a visit to another view.
import { act } from "../actions.js";
import { get, send } from "../api.js";
import { debounced, fill, h } from "../dom.js";
import { diff, failure } from "../parts.js";
import { prose } from "../prose.js";
import { go, pageUrl } from "../router.js";
import { drafts, session } from "../store.js";

export default async function editor(name) {
  const { page, locked } = await get("ui/page", { name });
  if (locked || session.readOnly) return failure(new Error(locked || session.readOnly));
  const draft = drafts.get(page.address) ?? drafts.get(name); // the page may have moved
  const base = draft?.base ?? page.rev;
  const [preview, problem] = [h(".preview", { "aria-label": "Preview", role: "region" }), h("", { role: "alert" })];
  const show = async () => {
    const content = text.value;
    const shown = await send("POST", "ui/actions/preview", { page: page.address, content }).then(({ html, properties }) => [properties && prose(properties, "properties"), prose(html)], failure);
    if (content === text.value) fill(preview, shown);
  };
  const showSoon = debounced(show, 250);
  const oninput = () => {
    drafts.set(page.address, { base, text: text.value });
    showSoon();
  };
  const text = h("textarea", { "aria-label": "Markdown", spellcheck: "false", "data-focus": "editor", oninput }, draft?.text ?? page.content);
  const summary = h("input", { "aria-label": "Summary", placeholder: `Edit ${page.title}`, maxlength: 200 });
  const leave = () => {
    for (const address of [page.address, name]) drafts.set(address, null);
    go(pageUrl(page.address), { replace: true });
  };
  const collided = async () => {
    const meanwhile = await get("diff", { page: page.address, rev: base }).then((found) => diff(found.diff), failure);
    return [h("p.problem", "Not saved: the same lines were changed meanwhile, as below. Your text is kept."), meanwhile, h(".controls", h("button", { name: "both" }, "Save both versions, and choose next"))];
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = text.readOnly = true;
    try {
      const values = { page: page.address, content: text.value, summary: summary.value.trim() || summary.placeholder, base_rev: base, keep_both: event.submitter?.name === "both" };
      await act("save", values, ({ commit, merged }) => (!commit ? "Nothing was changed." : merged ? "Saved, and merged with a change made meanwhile." : "Saved."));
      leave();
    } catch (error) {
      fill(problem, error.rev ? await collided() : h("p.problem", `Not saved, and your text is kept. ${error.message}`));
    }
    form.ariaBusy = text.readOnly = false;
  };
  const onkeydown = (event) => (event.ctrlKey || event.metaKey) && ["s", "Enter"].includes(event.key) && (event.preventDefault(), form.requestSubmit());
  const discard = () => (text.value === page.content || confirm("Discard your changes?")) && leave();
  const controls = h(".controls", summary, h("button.primary", "Save"), h("button", { type: "button", onclick: discard }, "Cancel"));
  const restored = draft && h("p.notice", "This is your unsaved draft.");
  const form = h("form.view.page.editor", { onsubmit, onkeydown }, h("p.path", page.address), h("h1", page.title), restored, controls, problem, h(".panes", text, preview));
  await show();
  return form;
}
