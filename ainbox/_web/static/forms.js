// Sends the forms that have a `data-action`, each once, with the thing and the state that the person saw.

import { boundState, clear, draftOf, note, save, shownIn, TEXTS } from "./drafts.js";
import { changing } from "./steady.js";
import { toast } from "./toast.js";

const PATIENCE_MS = 45000;
const UNANSWERED = "No answer from mailbox web, so this may not have been done. If you try again, it is done only once.";

function fieldsOf(form, button) {
  const entered = [...form.elements]
    .filter((one) => one.name && (one.type !== "checkbox" || one.checked))
    .map((one) => [one.name, one.value]);
  const bearers = [form, ...form.querySelectorAll("option:checked"), button];
  const fixed = bearers.map((one) => JSON.parse(one?.dataset.fields ?? "{}"));
  return Object.assign(Object.fromEntries(entered), ...fixed, { shown: boundState(form), once: draftOf(form).once });
}

async function send(form, button) {
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const draft = draftOf(form);
  if (draft.button !== button?.dataset.fields) {
    Object.assign(draft, { button: button?.dataset.fields, once: crypto.randomUUID() });
    save(form);
  }
  const fields = fieldsOf(form, button);
  form.ariaBusy = "true";
  const { done, error } = await post(form.dataset.action, fields);
  form.ariaBusy = null;
  changing(() => {
    form.querySelector(".problem").textContent = error ?? "";
    if (done) clear(form, fields);
  });
  if (done) {
    toast(done);
    const isWriting = form.contains(document.activeElement) && document.activeElement.matches(TEXTS);
    document.dispatchEvent(new CustomEvent("sent", { detail: { form, isWriting } }));
  } else {
    // Told that it has changed, the person may send the same text for what the page shows now.
    if (error !== UNANSWERED) draft.shown = shownIn(form);
    if (!form.isConnected || (button && !form.contains(button))) toast(error);
  }
}

async function post(action, fields) {
  try {
    const request = { method: "POST", body: JSON.stringify(fields), signal: AbortSignal.timeout(PATIENCE_MS) };
    return await (await fetch(`do/${action}`, request)).json();
  } catch {
    return { error: UNANSWERED };
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.action) send(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => target.form?.dataset.action && note(target.form));

// Where a form has several buttons, the person must choose one.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !event.target.matches(TEXTS)) return;
  event.preventDefault();
  const buttons = [...event.target.form.elements].filter((one) => one.type === "submit");
  if (buttons.length === 1 && event.target.name === "body" && !event.repeat) event.target.form.requestSubmit(buttons[0]);
});
