// A control that has just appeared, moved or changed ignores a click, since the person was aiming at something else.

import { toast } from "./toast.js";

const SETTLE_MS = 700;
const CONTROLS = "button, a[href], input[type=checkbox]";

const changedAt = new WeakMap();
let pressedAt = Infinity;

// Every change that the page makes to itself goes through here.
export function changing(change) {
  const before = new Map([...document.querySelectorAll(CONTROLS)].map((one) => [one, looks(one)]));
  change();
  const differs = (one) => before.get(one) !== looks(one);
  unsettle([...document.querySelectorAll(CONTROLS)].filter(differs));
}

export function unsettle(controls) {
  const now = performance.now();
  for (const one of controls) changedAt.set(one, now);
}

// Where it is, and what it would do.
function looks(control) {
  const { x, y } = control.getBoundingClientRect();
  const { form } = control;
  const chosen = [...(form?.querySelectorAll("option:checked") ?? [])].map((one) => [one.value, one.dataset.fields]);
  const does = control.href ?? [control.textContent, control.dataset.fields, form?.dataset.fields, chosen];
  return JSON.stringify([Math.round(x), Math.round(y), does]);
}

// Mouse, touch and keys all end in a click. With a pointer, what counts is the press, however long it was held.
function check(event) {
  const aimedAt = Math.min(event.detail ? pressedAt : Infinity, performance.now());
  pressedAt = Infinity;
  const control = event.target.closest(CONTROLS);
  if (!control) return;
  const isSecondOfTwo = event.detail > 1 && control.matches("button");
  if (!isSecondOfTwo && !(changedAt.get(control) > aimedAt - SETTLE_MS)) return;
  event.preventDefault();
  event.stopPropagation();
  if (!isSecondOfTwo) toast("That has just moved or changed, so nothing was done. Look again.");
}

addEventListener("pointerdown", () => (pressedAt = performance.now()), true);
addEventListener("click", check, true);

// Enter repeats while it is held, and would press whatever gets the focus next.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches(`${CONTROLS}, input`)) event.preventDefault();
});
