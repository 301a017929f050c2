// Keeps the page live and sends its forms. All HTML comes from the server, and the address holds the view.

import { morph } from "./morph.js";

const RETRY_MS = 2000;
const BACKGROUND_MS = 15000;
const TYPING_MS = 200;
const TOAST_MS = 6000;
const STOPPED = "Cannot reach mailbox web, so this is how things last stood. If it was restarted, open the new address.";

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
const reader = $("reader");
const drafts = new Map();
let following, typingTimer, toastTimer;

// The server holds each request until the page differs from the one that `tag` stands for.
async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  let tag = "";
  do {
    try {
      const response = await fetch(location.pathname + location.search, { headers: { "If-None-Match": tag }, signal });
      if (response.status !== 304) {
        const html = await response.text();
        tag = response.headers.get("ETag");
        if (!tag) throw new Error(html);
        show(new DOMParser().parseFromString(html, "text/html"), response.ok);
      }
      if (document.hidden) {
        // A browser has six connections for all its tabs, so one in the background holds none.
        tag = "";
        await sleep(BACKGROUND_MS);
      }
    } catch {
      if (signal.aborted) return;
      tag = "";
      report(STOPPED);
      await sleep(RETRY_MS);
    }
  } while (!signal.aborted);
}

function report(failure) {
  if ($("failure").textContent !== failure) $("failure").textContent = failure;
  const state = failure ? "Offline" : "Live";
  if ($("connection").textContent !== state) $("connection").textContent = state;
  $("connection").className = `state ${failure ? "gone" : "working"}`;
}

function show(page, isWhole) {
  report(page.getElementById("failure").textContent);
  if (!isWhole) return;
  const messages = $("messages");
  const wasAtEnd = messages && messages.scrollHeight - messages.scrollTop - messages.clientHeight < 8;
  const focusedIn = document.activeElement.closest("section, dialog");
  document.title = page.title;
  for (const part of document.querySelectorAll("[data-live]")) morph(part, page.getElementById(part.id));
  for (const [id, text] of drafts) if ($(id) && !$(id).value) $(id).value = text;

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
  const heading = part.querySelector("h2");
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

function toast(text) {
  clearTimeout(toastTimer);
  $("toast").hidePopover();
  $("toast").showPopover();
  $("toast").textContent = text;
  toastTimer = setTimeout(() => $("toast").hidePopover(), TOAST_MS);
}

async function send(form, button) {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const typed = Object.fromEntries([...form.elements].filter((one) => one.name).map((one) => [one.name, one.value]));
  const fields = { ...typed, ...JSON.parse(form.dataset.fields), ...JSON.parse(button?.dataset.fields ?? "{}") };
  const problem = form.querySelector(".problem");
  problem.textContent = "";
  form.ariaBusy = "true";
  try {
    const response = await fetch(`do/${form.dataset.action}`, { method: "POST", body: JSON.stringify(fields) });
    const { done, error } = await response.json();
    if (error) problem.textContent = error;
    else finish(form, typed, done);
  } catch {
    problem.textContent = "No answer from mailbox web, so this may not have been done.";
  } finally {
    form.ariaBusy = null;
  }
}

function finish(form, typed, done) {
  for (const field of form.querySelectorAll("textarea")) {
    if (field.value.startsWith(typed[field.name])) field.value = field.value.slice(typed[field.name].length);
    drafts.set(field.id, field.value);
    if (field === document.activeElement && !reader.open) holdFocusIn(form.closest("section"));
  }
  toast(done);
  follow();
}

async function copy(code) {
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  toast("Copied. Words in capitals are for you to fill in.");
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.action) send(event.target, event.submitter);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="?"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const { searchParams, hash } = new URL(link.href);
    go({ thread: searchParams.get("thread"), run: searchParams.get("run") }, { hash });
  } else if (event.target.id === "close") {
    reader.close();
  } else if (event.target.matches("[data-copy]")) {
    copy(event.target.previousElementSibling);
  }
});

// Only the backdrop is the dialog itself.
reader.addEventListener("pointerdown", (event) => event.target === reader && reader.close());

reader.addEventListener("close", () => {
  const view = new URLSearchParams(location.search);
  if (view.has("thread") || view.has("run")) go({ thread: "", run: "" });
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea")) drafts.set(target.id, target.value);
  if (target.id === "query") {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => go({ q: target.value }, { replace: true }), TYPING_MS);
  }
});

document.addEventListener("focusout", ({ target }) => {
  if (target.matches("textarea") && !target.value && target.closest(".outdated")) follow();
});

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (event.key === "/" && !field && !reader.open && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("query")?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && field?.name === "body") {
    event.preventDefault();
    field.form.requestSubmit();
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
