// Keeps the page live, and moves between its views. All HTML comes from the server, and the address holds the view.

import "./forms.js";
import { hasUnsavedText } from "./draft_store.js";
import { loadDrafts, restore, TEXTS } from "./drafts.js";
import { morph } from "./morph.js";
import { changing, unsettle } from "./steady.js";
import { toast } from "./toast.js";

const RETRY_MS = 2000;
const BACKGROUND_MS = 15000;
// Longer than the server holds a request.
const SILENCE_MS = 20000;
const TYPING_MS = 200;
const NO_READER = { thread: "", run: "", at: "" };
const STOPPED = "Cannot reach mailbox web, so this is how things last stood. If it was restarted, open the new address.";
const SILENT = "mailbox web does not answer, so this is how things last stood. It may be suspended, as by Ctrl-Z.";
const UNSAVED = " What you have typed since is only in this browser: copy it if the port will change.";

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
const reader = $("reader");
let following, silenceTimer, typingTimer;

// The server holds each request until the page differs from the one that `tag` stands for.
async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  let tag = "";
  let failure = "";
  do {
    silenceTimer ??= setTimeout(reportSilence, SILENCE_MS);
    try {
      await loadDrafts();
      const response = await fetch(location.pathname + location.search, { headers: { "If-None-Match": tag }, signal });
      const html = await response.text();
      endSilence();
      tag = response.headers.get("ETag");
      if (!tag) throw new Error(html);
      const page = response.status === 304 ? null : new DOMParser().parseFromString(html, "text/html");
      failure = page?.getElementById("failure").textContent ?? failure;
      changing(() => {
        report(failure);
        if (response.ok) show(page);
      });
      if (document.hidden) {
        // A browser has six connections for all its tabs, so one in the background holds none.
        tag = "";
        await sleep(BACKGROUND_MS);
      }
    } catch {
      if (signal.aborted) return;
      endSilence();
      tag = "";
      changing(() => report(STOPPED + (hasUnsavedText() ? UNSAVED : "")));
      await sleep(RETRY_MS);
    }
  } while (!signal.aborted);
}

// A new request is not held back, so the page is live again as soon as the server is.
function reportSilence() {
  changing(() => report(SILENT));
  follow();
}

function endSilence() {
  clearTimeout(silenceTimer);
  silenceTimer = null;
}

function report(failure) {
  if ($("failure").textContent !== failure) $("failure").textContent = failure;
  const state = failure ? "Offline" : "Live";
  if ($("connection").textContent !== state) $("connection").textContent = state;
  $("connection").className = `state ${failure ? "gone" : "working"}`;
}

function show(page) {
  const messages = $("messages");
  const wasAtEnd = messages && messages.scrollHeight - messages.scrollTop - messages.clientHeight < 8;
  const focusedIn = document.activeElement.closest("section, dialog");
  document.title = page.title;
  for (const part of document.querySelectorAll("[data-live]")) morph(part, page.getElementById(part.id));
  restore();

  if (!$("messages")) reader.close();
  else if (!reader.open || $("messages") !== messages) openReader();
  else if (wasAtEnd) messages.scrollTop = messages.scrollHeight;
  if (focusedIn && document.activeElement === document.body) holdFocusIn(focusedIn);
}

function openReader() {
  if (!reader.open) reader.showModal();
  ($(location.hash.slice(1)) ?? $("messages").lastElementChild).scrollIntoView();
}

// What had the focus is gone, and Tab should go on from here rather than from the top.
function holdFocusIn(part) {
  const heading = part?.querySelector("h2");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}

function go(changes, { hash = "", replace = false } = {}) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  url.hash = hash;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  follow();
}

async function copy(code) {
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  toast("Copied. Words in capitals are for you to fill in.");
}

// A sheet covers the panels, so Esc or a press beside it puts it away. Its text stays.
function closeSheet() {
  const open = document.querySelector("#start details[open]");
  if (open?.contains(document.activeElement)) open.querySelector("summary").focus();
  open?.removeAttribute("open");
}

document.addEventListener("pointerdown", ({ target }) => target.closest("#start details") || closeSheet());
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeSheet());

document.addEventListener("sent", ({ detail: { form, isWriting } }) => {
  if (isWriting && !reader.open) holdFocusIn(form.closest("section"));
  if (form.matches(".sheet")) closeSheet();
  follow();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="?"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const { searchParams, hash } = new URL(link.href);
    go({ ...NO_READER, ...Object.fromEntries(searchParams) }, { hash });
  } else if (event.target.id === "close") {
    reader.close();
  } else if (event.target.matches("[data-copy]")) {
    copy(event.target.previousElementSibling);
  }
});

// Only the backdrop is the dialog itself.
reader.addEventListener("pointerdown", (event) => event.target === reader && reader.close());

reader.addEventListener("close", () => {
  unsettle(document.querySelectorAll("main button")); // A tap on the backdrop would go on to what lay behind it.
  const view = new URLSearchParams(location.search);
  if (view.has("thread") || view.has("run")) go(NO_READER);
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "query") {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => go({ q: target.value }, { replace: true }), TYPING_MS);
  }
});

document.addEventListener("focusout", ({ target }) => {
  if (target.matches(TEXTS) && !target.value && target.closest(".outdated")) follow();
});

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (event.key === "/" && !field && !reader.open && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("query")?.focus();
  }
});

// Pointing at an agent picks out its arrows.
document.addEventListener("pointerover", ({ target }) => {
  const agent = target.closest("[data-agent]")?.dataset.agent;
  for (const edge of document.querySelectorAll("[data-agents]")) {
    edge.classList.toggle("faded", Boolean(agent) && !edge.dataset.agents.includes(agent));
  }
});

addEventListener("popstate", () => {
  if ($("query")) $("query").value = new URLSearchParams(location.search).get("q") ?? "";
  follow();
});

document.addEventListener("visibilitychange", follow);
follow();
