// What the person has entered in each form, and what it was entered for.
//
// A draft has `texts` and `choices` by field name, the state that was `shown` when its text began, and the key by
// which it is sent only `once`. What it is `about`, and the `view` that has its form, are for the list of unsent text.

import { load, store } from "./draft_store.js";
import { changing } from "./steady.js";

export const TEXTS = "textarea[name], input[name]:not([type=checkbox], [type=hidden])";
const CHOICES = "select[name], input[name][type=checkbox]";

const drafts = new Map();
const filled = new WeakSet();

const idOf = (form) => form.getAttribute("id") ?? form.dataset.action + form.dataset.fields;
const hasText = (draft) => Object.values(draft?.texts ?? {}).some(Boolean);
const byName = (form, selector, read) =>
  Object.fromEntries([...form.querySelectorAll(selector)].map((one) => [one.name, read(one)]));
export const shownIn = (form) => JSON.parse(form.dataset.fields).shown;

export async function loadDrafts() {
  for (const [id, draft] of await load()) if (!hasText(drafts.get(id))) drafts.set(id, draft);
}

export function draftOf(form) {
  if (!drafts.has(idOf(form))) drafts.set(idOf(form), { texts: {}, choices: {}, once: crypto.randomUUID() });
  return drafts.get(idOf(form));
}

// Text is bound to the state that was shown when it began.
export function boundState(form) {
  return hasText(draftOf(form)) ? draftOf(form).shown : shownIn(form);
}

export function save(form) {
  store(idOf(form), hasText(draftOf(form)) ? draftOf(form) : null);
}

export function note(form) {
  const draft = draftOf(form);
  draft.shown = boundState(form);
  draft.texts = byName(form, TEXTS, (field) => field.value);
  draft.choices = byName(form, CHOICES, choiceIn);
  draft.once = crypto.randomUUID();
  draft.about = form.dataset.about ?? form.querySelector(TEXTS)?.ariaLabel;
  draft.view = form.closest("dialog") ? location.search : "";
  filled.add(form);
  save(form);
}

// `sent` is what went. Text that was typed since then stays.
export function clear(form, sent) {
  for (const field of form.querySelectorAll(TEXTS)) {
    if (field.value.startsWith(sent[field.name])) field.value = field.value.slice(sent[field.name].length);
  }
  drafts.delete(idOf(form));
  note(form);
  if (hasText(draftOf(form))) return;
  draftOf(form).choices = byName(form, "select[data-keep]", ({ value }) => ({ value }));
  fill(form);
}

// After each change of the page.
export function restore() {
  const forms = [...document.querySelectorAll("form[data-action]")];
  forms.forEach(fill);
  const present = new Set(forms.filter(holdsItsText).map(idOf));
  for (const [id, draft] of drafts) if (!present.has(id) && !hasText(draft)) drafts.delete(id);
  listUnsent([...drafts].filter(([id]) => !present.has(id)));
}

// A motion that has been decided keeps its form, but not the field for a reason.
function holdsItsText(form) {
  const fields = byName(form, TEXTS, Boolean);
  return Object.entries(draftOf(form).texts).every(([name, text]) => !text || fields[name]);
}

function choiceIn(field) {
  if (field.type === "checkbox") return field.checked;
  const [option] = field.selectedOptions;
  return option && { value: option.value, fields: option.dataset.fields, label: option.text };
}

function fill(form) {
  const draft = draftOf(form);
  if (hasText(draft) && !filled.has(form)) {
    for (const field of form.querySelectorAll(TEXTS)) field.value = draft.texts[field.name] ?? "";
    form.closest("details")?.setAttribute("open", "");
    filled.add(form);
  }
  for (const field of form.querySelectorAll(CHOICES)) {
    if (field.type === "checkbox") field.checked = draft.choices[field.name] ?? field.defaultChecked;
    else choose(field, draft);
  }
}

// Text keeps the option that it was written for, even one that is no longer offered. The server then refuses it.
function choose(select, draft) {
  const wanted = draft.choices[select.name];
  const alike = [...select.options].filter((one) => one.value === wanted?.value);
  let option = alike.find((one) => one.dataset.fields === wanted.fields);
  if (!option && wanted && hasText(draft)) {
    option = select.appendChild(new Option(wanted.label, wanted.value));
    if (wanted.fields) option.dataset.fields = wanted.fields;
  }
  option ??= alike[0] ?? select.querySelector("[selected]") ?? select.options[0];
  if (option && !option.selected) option.selected = true;
  if (select.matches("[data-keep]")) draft.choices[select.name] ??= { value: select.value };
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Drafts whose form is not on the page: its thread is closed, or its question has been settled.
function listUnsent(unsent) {
  const listed = JSON.stringify(unsent);
  const old = document.getElementById("unsent");
  if (old?.listed === listed) return;
  old?.remove();
  if (!unsent.length) return;
  const header = element("header", {}, element("h2", {}, "Unsent text"));
  const list = element("ul", {}, ...unsent.map(unsentCard));
  document.getElementById("board").after(element("section", { id: "unsent", listed }, header, list));
}

function unsentCard([id, { about = "A draft", view, texts }]) {
  function discard() {
    if (!confirm("Discard this text?")) return;
    drafts.delete(id);
    store(id, null);
    changing(restore);
  }
  const title = view?.startsWith("?") ? element("a", { href: view }, about) : element("span", {}, about);
  const heading = element("h3", {}, title, element("button", { onclick: discard }, "Discard"));
  const text = element("pre", {}, Object.values(texts).filter(Boolean).join("\n\n"));
  return element("li", { className: "card" }, heading, text);
}
