// Makes a part of the page like its newer copy, and leaves alone what belongs to the person: text,
// focus, scrolling and opened details. Elements are the same if their ids are; others go by position.

import { TEXTS } from "./drafts.js";

export function morph(old, fresh) {
  const leftover = new Set(old.childNodes);
  const pairs = [...fresh.childNodes].map((node) => {
    const twin = find(leftover, node);
    leftover.delete(twin);
    return [twin, node];
  });
  for (const node of leftover) retire(node);

  let next = old.firstChild;
  for (const [twin, node] of pairs) {
    while (leftover.has(next)) next = next.nextSibling;
    if (twin && (twin === next || twin.contains(document.activeElement))) {
      // Moving it would take the focus away, so those that it overtakes will move instead.
      next = twin.nextSibling;
    } else {
      old.insertBefore(twin ?? node, next);
    }
    if (twin) update(twin, node);
  }
}

function find(candidates, node) {
  for (const one of candidates) {
    if (one.nodeName === node.nodeName && one.getAttribute?.("id") === node.getAttribute?.("id")) return one;
  }
  return null;
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-ours], input")) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !["open", "style", "aria-busy"].includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.matches("textarea")) morph(old, fresh);
}

// What has gone from the team stays on the page for as long as the person is writing in it.
function retire(node) {
  const writing = [...(node.querySelectorAll?.(TEXTS) ?? []), node].some(
    (field) => field.matches?.(TEXTS) && (field.value || field === document.activeElement),
  );
  if (!writing || node.matches(".reading")) node.remove();
  else if (node.matches("ul")) [...node.childNodes].forEach(retire);
  else node.classList.add("outdated");
}
