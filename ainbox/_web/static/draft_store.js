// Where drafts outlast the page. The server keeps them, since the browser's storage belongs to one port and the next
// server may have another. The browser holds a draft only until the server has it.

const SAVE_MS = 300;
const RETRY_MS = 3000;

const unsaved = new Map();
const onServer = new Set();
let prefix, timer, isSaving;

// The drafts of earlier visits, at the first call that succeeds.
export async function load() {
  if (prefix) return [];
  const { owner, drafts } = await (await fetch("drafts")).json();
  prefix = `draft ${owner} `;
  for (const id of Object.keys(drafts)) onServer.add(id);
  for (const [key, text] of inBrowser(Object.entries) ?? []) {
    const id = key.slice(prefix.length);
    if (key.startsWith(prefix) && !unsaved.has(id)) unsaved.set(id, text);
  }
  saveSoon(0);
  const found = Object.entries({ ...drafts, ...Object.fromEntries(unsaved) });
  return found.filter(([, text]) => text).map(([id, text]) => [id, JSON.parse(text)]);
}

// Null removes it.
export function store(id, draft) {
  if (!draft && !onServer.has(id) && !unsaved.has(id)) return;
  unsaved.set(id, draft ? JSON.stringify(draft) : "");
  if (prefix) inBrowser((storage) => storage.setItem(prefix + id, unsaved.get(id)));
  saveSoon(SAVE_MS);
}

// Storage may be full or forbidden.
function inBrowser(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function saveSoon(delay) {
  clearTimeout(timer);
  timer = setTimeout(saveAll, delay);
}

async function saveAll() {
  if (isSaving || !prefix) return;
  isSaving = true;
  let delay = SAVE_MS;
  for (const [id, draft] of [...unsaved]) {
    const body = JSON.stringify({ id, draft });
    const response = await fetch("drafts", { method: "POST", body }).catch(() => null);
    onServer.add(id);
    if (!response?.ok) delay = RETRY_MS;
    else if (unsaved.get(id) === draft) {
      unsaved.delete(id);
      inBrowser((storage) => storage.removeItem(prefix + id));
    }
  }
  isSaving = false;
  if (unsaved.size) saveSoon(delay);
}

export const hasUnsavedText = () => [...unsaved.values()].some(Boolean);
