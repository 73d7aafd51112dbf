// The pages are made on the server. This sends their forms, keeps their drafts, and applies their live updates.

/** The server speaks at least every 15 seconds, so a longer silence is a dead connection. */
const SILENCE_MS = 40_000;
const RETRY_MS = [500, 1000, 2000, 5000];
const words = document.body.dataset;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T | undefined}
 */
function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  return element instanceof type ? element : undefined;
}

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** @param {number} attempt */
function pause(attempt) {
  return new Promise((resolve) => setTimeout(resolve, RETRY_MS[Math.min(attempt, RETRY_MS.length - 1)]));
}

/** The position in the journal up to which this page shows its thread. */
function seen() {
  return find("#seen", HTMLElement)?.dataset.seen ?? "0";
}

// Times

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];

function showTimes() {
  const language = document.documentElement.lang;
  const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
  const clock = new Intl.DateTimeFormat(language, { timeStyle: "short" });
  const exact = new Intl.DateTimeFormat(language, { timeStyle: "medium", hourCycle: "h23" });
  const full = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time")) {
    const [at, style] = [new Date(time.dateTime), time.dataset.style];
    if (Number.isNaN(at.getTime()) || (time.title && style !== "R")) continue;
    const seconds = (at.getTime() - Date.now()) / 1000;
    const [unit, length] = UNITS.find(([, it]) => Math.abs(seconds) >= it) ?? ["second", 1];
    const isToday = at.toDateString() === new Date().toDateString();
    time.title = full.format(at);
    const text = style === "R"
      ? relative.format(Math.trunc(seconds / length), unit)
      : (style === "T" ? exact : style === "t" && isToday ? clock : full).format(at);
    time.ariaLive = "off";
    if (time.textContent !== text) time.textContent = text;
  }
}

// Live updates

/** @param {() => void} change */
function keepingToTheEnd(change) {
  const page = document.documentElement;
  const isAtEnd = find("#seen", HTMLElement) && page.scrollHeight - scrollY - innerHeight < 120;
  change();
  showTimes();
  if (isAtEnd) scrollTo(0, page.scrollHeight);
}

/** @param {Element} fresh replaces the element that has its id, or takes its place among the items */
function apply(fresh) {
  const old = document.getElementById(fresh.id);
  const place = fresh.getAttribute("data-place") ?? old?.getAttribute("data-place");
  if (place) fresh.setAttribute("data-place", place);
  if (old) {
    const folds = [...old.querySelectorAll("details")].map((details) => details.open);
    fresh.querySelectorAll("details").forEach((details, index) => (details.open = folds[index] ?? false));
    const focused = old.contains(document.activeElement) ? document.activeElement : null;
    // The element itself stays, so that a screen reader goes on announcing it.
    for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
    old.replaceChildren(...fresh.childNodes);
    if (focused && old instanceof HTMLElement) {
      const href = focused.getAttribute("href");
      old.tabIndex = -1;
      (find(href ? `[href="${CSS.escape(href)}"]` : "summary", HTMLElement, old) ?? old).focus({ preventScroll: true });
    }
  } else if (place) {
    const items = document.getElementById("items");
    const later = [...(items?.children ?? [])].find((item) => Number(item.getAttribute("data-place")) > Number(place));
    items?.insertBefore(fresh, later ?? null);
  }
}

/**
 * Resolves once the stream is lost, or the page is hidden: a browser gives one host only six connections.
 * @param {URL} address
 * @param {() => void} connected
 * @returns {Promise<void>}
 */
function listen(address, connected) {
  return new Promise((resolve) => {
    const [source, over] = [new EventSource(address), new AbortController()];
    let watchdog = setTimeout(end, SILENCE_MS);
    function end() {
      clearTimeout(watchdog);
      over.abort();
      source.close();
      resolve();
    }
    source.addEventListener("error", end);
    document.addEventListener("visibilitychange", end, { signal: over.signal });
    source.addEventListener("message", ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      connected();
      keepingToTheEnd(() => Array.from(parse(data).children).forEach(apply));
    });
  });
}

/**
 * @param {string} path
 * @param {HTMLElement} status
 * @param {number} failures
 */
async function follow(path, status, failures = 0) {
  const address = new URL(path, location.href);
  if (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  address.searchParams.set("seen", seen());
  await listen(address, () => ([failures, status.textContent] = [0, ""]));
  if (!document.hidden) {
    // An event source does not say why it failed.
    const response = await fetch(address, { method: "HEAD", signal: AbortSignal.timeout(5000) }).catch(() => undefined);
    if (response?.status === 410) return location.reload();
    const page = response && !response.ok && (await fetch(address).then((it) => it.text(), () => ""));
    status.textContent = parse(page || "").getElementById("reply")?.textContent ?? words.offline ?? "";
    await pause(failures);
  }
  void follow(path, status, failures + 1);
}

// Forms

/** @param {Node | string | undefined} content for the visitor alone, until they dismiss it or send something else */
function tell(content) {
  const box = find("#private", HTMLElement);
  if (!box) return;
  const dismiss = Object.assign(document.createElement("button"), { className: "link", textContent: words.dismiss });
  dismiss.addEventListener("click", () => tell(undefined));
  keepingToTheEnd(() => box.replaceChildren(...(content ? [content, dismiss] : [])));
}

/** @param {HTMLFormElement} form */
function renewKey(form) {
  const key = find("[name=key]", HTMLInputElement, form);
  if (key) key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/**
 * A draft is kept with its key, so that one which was sent just before a reload is not taken for a new message.
 * @param {HTMLFormElement} form
 */
function saveDraft(form) {
  const [text, key] = [find("textarea", HTMLTextAreaElement, form)?.value, find("[name=key]", HTMLInputElement, form)?.value];
  const files = Array.from(find("[type=file]", HTMLInputElement, form)?.files ?? [], (file) => file.name).join(", ");
  const project = find("select", HTMLSelectElement, form)?.value;
  if (text) localStorage.setItem(`draft ${location.pathname}`, JSON.stringify({ text, key, project, files }));
  else localStorage.removeItem(`draft ${location.pathname}`);
  find(".chosen", HTMLElement, form)?.replaceChildren(files);
  for (const line of document.querySelectorAll(".line")) line.classList.toggle("noted", !!text?.includes(`${anchor(line)}\n`));
}

/**
 * @param {string} action
 * @param {FormData} [body]
 */
function post(action, body) {
  return fetch(action, { method: "POST", body, headers: { "X-Write-Key": localStorage.getItem("key") ?? "" } });
}

/**
 * Reads the files now. One that changes on disk could never be sent, however often that is tried.
 * @param {FormData} body
 */
async function settled(body) {
  const files = body.getAll("file").filter((file) => file instanceof File).filter((file) => file.name);
  const copies = await Promise.all(files.map(async (file) => {
    return new File([await file.arrayBuffer().catch(() => Promise.reject(new Error(file.name)))], file.name);
  }));
  body.delete("file");
  for (const copy of copies) body.append("file", copy);
}

/**
 * Tries until the bridge answers. Its key keeps a form from taking effect twice.
 * @param {string} action
 * @param {FormData} body
 * @returns {Promise<{ response: Response, reply: Node | undefined }>}
 */
async function deliver(action, body, attempt = 0) {
  try {
    const response = await post(action, body);
    const reply = parse(await response.text()).getElementById("reply") ?? undefined;
    // Anything else is from a proxy that has not reached the bridge.
    if (response.status === 204 || reply) return { response, reply };
    if (response.status < 500) return { response, reply: new Text(`${response.status} ${response.statusText}`) };
  } catch {
    // It is tried again below.
  }
  tell(words.unconfirmed);
  await pause(attempt);
  return deliver(action, body, attempt + 1);
}

/**
 * Each form waits for the one before it, so that a retry is not overtaken.
 * @type {Promise<unknown>}
 */
let lastDelivery = Promise.resolve();

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function send(form, submitter) {
  if (form.ariaBusy === "true") return;
  const [body, text] = [new FormData(form, submitter), find("textarea", HTMLTextAreaElement, form)];
  body.set("seen", seen());
  form.ariaBusy = "true";
  if (text) text.readOnly = true;
  const slow = setTimeout(() => find("#private", HTMLElement)?.hasChildNodes() || tell(words.sending), 600);
  const { response, reply } = await settled(body).then(
    () => {
      const delivery = lastDelivery.then(() => deliver(form.action, body));
      lastDelivery = delivery;
      return delivery;
    },
    (error) => ({ response: Response.error(), reply: new Text(`${words.reattach} ${error.message}`) }),
  );
  clearTimeout(slow);
  form.ariaBusy = "false";
  if (text) text.readOnly = false;
  tell(reply);
  if (!response.ok) return;
  form.reset();
  renewKey(form);
  if ("draft" in form.dataset) saveDraft(form);
  const onward = response.headers.get("Location");
  if (onward) location.assign(onward);
  else if (text) scrollTo(0, document.documentElement.scrollHeight);
}

/** @param {HTMLFormElement} form */
function keepDraft(form) {
  const [text, key] = [find("textarea", HTMLTextAreaElement, form), find("[name=key]", HTMLInputElement, form)];
  if (!text || !key) return;
  const draft = JSON.parse(localStorage.getItem(`draft ${location.pathname}`) ?? "null");
  if (draft) {
    const project = find("select", HTMLSelectElement, form);
    [text.value, key.value] = [draft.text, draft.key];
    if (project) project.value = draft.project;
    if (draft.files) tell(`${words.reattach} ${draft.files}`);
  }
  saveDraft(form);
  form.addEventListener("input", () => {
    renewKey(form);
    saveDraft(form);
  });
  let typed = 0;
  text.addEventListener("input", () => {
    if (Date.now() - typed < 10_000 || !form.action.endsWith("/messages")) return;
    typed = Date.now();
    // The thread's agent can start meanwhile.
    post(form.action.replace(/messages$/, "typing")).catch(() => undefined);
  });
  text.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing) form.requestSubmit();
  });
  const commands = find("#commands", HTMLSelectElement);
  commands?.addEventListener("change", () => {
    text.value = commands.value + text.value.replace(/^\/\S* ?/, "");
    form.dispatchEvent(new Event("input"));
  });
  commands?.addEventListener("blur", () => (commands.value = ""));
}

// Review

/** @param {Element} line */
function anchor(line) {
  const side = line.classList.contains("removed") ? " (removed)" : "";
  return `${line.parentElement?.dataset.name}:${line.firstElementChild?.textContent}${side}`;
}

/**
 * @param {HTMLDialogElement} dialog
 * @param {HTMLFormElement} form
 */
function gatherComments(dialog, form) {
  const [quote, comment] = [find("pre", HTMLElement, dialog), find("textarea", HTMLTextAreaElement, dialog)];
  const draft = find("textarea", HTMLTextAreaElement, form);
  if (!quote || !comment || !draft) return;
  document.addEventListener("click", ({ target }) => {
    const line = target instanceof Element && target.closest(".line");
    if (!line || !getSelection()?.isCollapsed) return;
    quote.textContent = `${anchor(line)}\n> ${line.lastElementChild?.textContent?.trim().slice(0, 300)}`;
    dialog.showModal();
  });
  dialog.addEventListener("submit", ({ submitter }) => {
    if (submitter?.getAttribute("value") !== "add" || !comment.value.trim()) return;
    draft.value = `${draft.value.trim()}\n\n${quote.textContent}\n${comment.value.trim()}`.trim();
    comment.value = "";
    form.dispatchEvent(new Event("input"));
  });
  // Tab goes from file to file, and the arrows from line to line.
  document.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const file = document.activeElement?.closest(".file");
    if (!step || !file) return;
    const stops = [...file.querySelectorAll("summary, button")];
    const next = stops[stops.findIndex((stop) => stop === document.activeElement) + step];
    if (next instanceof HTMLElement) next.focus();
    event.preventDefault();
  });
}

// Start

find("#sign-in", HTMLFormElement)?.addEventListener("submit", () => sessionStorage.setItem("awaits key", "yes"));
if (location.hash.startsWith("#key=")) {
  // Any link can have such a fragment.
  if (sessionStorage.getItem("awaits key")) localStorage.setItem("key", location.hash.slice("#key=".length));
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
}
const footer = find("footer", HTMLElement) ?? find("main", HTMLElement);
footer?.prepend(Object.assign(document.createElement("div"), { id: "private", role: "alert" }));
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement && "post" in event.target.dataset)) return;
  event.preventDefault();
  void send(event.target, event.submitter);
});
const [composer, comments] = [find("[data-draft]", HTMLFormElement), find("#comment", HTMLDialogElement)];
if (composer) keepDraft(composer);
if (composer && comments) gatherComments(comments, composer);
const [live, connection] = [find("[data-live]", HTMLElement)?.dataset.live, find("#connection", HTMLElement)];
if (live && connection) void follow(live, connection);
showTimes();
setInterval(showTimes, 10_000);
if (find("#seen", HTMLElement)) scrollTo(0, document.documentElement.scrollHeight);
