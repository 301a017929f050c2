// A line at the foot of the page, for a few seconds.

const TOAST_MS = 8000;

const line = document.getElementById("toast");
let timer;

export function toast(text) {
  clearTimeout(timer);
  line.hidePopover();
  line.showPopover();
  line.textContent = text;
  timer = setTimeout(() => line.hidePopover(), TOAST_MS);
}
