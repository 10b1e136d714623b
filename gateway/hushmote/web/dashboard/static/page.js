// Signs in, keeps the page fresh and sends its forms. The gateway renders all the HTML.

import { steadily, update } from "./update.js";

const REFRESH_MS = 3000;
const PATIENCE_MS = 20000;
const OUTCOME_MS = 30000;
const UNANSWERED = "The gateway did not answer, so this may not have been done.";

const all = (root, selector) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const parsed = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");
const chartsOf = (root) => all(root, "[data-chart]").map((each) => each.dataset.chart).join();
const refusal = async (answer) => (await parsed(answer)).getElementById("refusal")?.textContent ?? answer.statusText;

// The key is no cookie, since a browser would send that to every port of this host.
function ask(url, options = {}, key = localStorage.getItem("key")) {
  const headers = { Accept: "text/html", ...(key && { Authorization: `Bearer ${encodeURIComponent(key)}` }) };
  return fetch(url, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options });
}

// What a key lets its holder do. It is "" if the gateway does not know the key, and null if it did not say.
async function accessOf(key) {
  const answer = await ask("/access", {}, key).catch(() => null);
  return answer?.ok ? answer.text() : [401, 403].includes(answer?.status) ? "" : null;
}

// A link's key takes the place of the one in use only once the gateway has accepted it.
async function signIn() {
  const offered = new URLSearchParams(location.hash.slice(1)).get("key");
  const advice = "Run `hushmote dashboard` on the gateway for a new one.";
  document.documentElement.dataset.access = localStorage.getItem("access") ?? "";
  if (offered) {
    const access = await accessOf(offered);
    if (access === null) return;
    history.replaceState(null, "", location.pathname + location.search);
    if (access) return remember(offered, access);
    say(`This link is no longer valid. ${advice}`);
  }
  const key = localStorage.getItem("key");
  const access = key ? await accessOf(key) : null;
  if (access === "") say(`This browser's link is no longer valid. ${advice}`);
  if (access !== null) remember(key, access);
}

function remember(key, access) {
  for (const [name, value] of Object.entries({ key, access })) access ? localStorage.setItem(name, value) : localStorage.removeItem(name);
  document.documentElement.dataset.access = access;
}

let outcomeTimer;

// `undo` is an action's address, with its fields as the query.
function say(words, undo = "", lastsMs = 0) {
  steadily(() => {
    byId("outcome").textContent = words;
    byId("undo").dataset.address = undo;
    byId("undo").hidden = !undo;
    byId("toast").classList.toggle("shown", Boolean(words));
  });
  clearTimeout(outcomeTimer);
  if (lastsMs) outcomeTimer = setTimeout(() => byId("toast").matches(":hover, :focus-within") || say(""), lastsMs);
}

async function drawCharts() {
  if (!chartsOf(document)) return;
  const { keepDrawn } = await import("./chart.js");
  await Promise.all(all(document, "[data-chart]").map((place) => keepDrawn(place, ask)));
}

function show(fresh) {
  const [olds, freshes] = [all(document, "[data-live]"), all(fresh, "[data-live]")];
  if (olds.length && olds.length === freshes.length && chartsOf(document) === chartsOf(fresh)) {
    olds.forEach((old, at) => update(old, freshes[at]));
  } else {
    for (const part of ["title", "header", "main"]) document.querySelector(part).replaceWith(fresh.querySelector(part));
  }
  byId("locked")?.removeAttribute("hidden");
}

let refreshes = 0;

async function refresh() {
  const number = ++refreshes;
  try {
    const answer = await ask(location.href);
    if (answer.status >= 500) throw new Error(answer.statusText);
    const fresh = await parsed(answer);
    if (number !== refreshes) return; // a later one has overtaken it
    steadily(() => show(fresh));
    await drawCharts();
    if (!byId("silence").hidden && byId("outcome").textContent === UNANSWERED) say("");
    byId("silence").hidden = true;
  } catch {
    byId("silence").hidden = false;
  }
}

async function act(address, fields, { done, undo }) {
  try {
    const answer = await ask(address, { method: "POST", body: fields });
    if (!answer.ok) {
      say(await refusal(answer));
      if (answer.status === 403) await signIn();
      return;
    }
    const next = answer.headers.get("Content-Location");
    if (next) history.replaceState(null, "", next);
    say(done, undo, OUTCOME_MS);
    for (const place of all(document, "[data-chart]")) place.drawnAt = 0;
    await refresh();
  } catch {
    say(UNANSWERED);
    byId("silence").hidden = false;
  }
}

// Shows the answer to a form that changes nothing, such as a query, and leaves the form as it is.
async function preview(address, fields) {
  try {
    const answer = await ask(address, { method: "POST", body: fields });
    if (!answer.ok) return say(await refusal(answer));
    byId("result").replaceChildren(...(await parsed(answer)).getElementById("result").childNodes);
    say("");
  } catch {
    say("The gateway did not answer.", "", OUTCOME_MS);
  }
}

async function submit(event) {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.isBusy || form.closest(".gone")) return;
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  form.isBusy = true;
  await (address.startsWith("/do/") ? act : preview)(address, new URLSearchParams(new FormData(form)), form.dataset);
  form.isBusy = false;
}

function undo() {
  const [address, fields] = byId("undo").dataset.address.split("?");
  say("");
  act(address, new URLSearchParams(fields), { done: "Undone." });
}

// A link cannot carry the key, so the script fetches the file.
async function download(event) {
  const link = event.target.closest("a[download][href^='/']");
  if (!link || event.defaultPrevented) return;
  event.preventDefault();
  say("Preparing the file…");
  try {
    const answer = await ask(link.href, { signal: null });
    if (!answer.ok) return say(await refusal(answer));
    const href = URL.createObjectURL(await answer.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), OUTCOME_MS);
    say("");
  } catch {
    say("The file did not arrive whole. Try again, or choose a shorter range.");
  }
}

let searchTimer;

function search({ target: { form } }) {
  if (!form?.matches("[role=search]")) return;
  clearTimeout(searchTimer);
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  searchTimer = setTimeout(refresh, 150);
}

addEventListener("submit", submit);
addEventListener("click", download);
addEventListener("input", search);
addEventListener("hashchange", () => signIn().then(() => byId("locked") && refresh()));
byId("undo").addEventListener("click", (event) => event.defaultPrevented || undo());
byId("dismiss").addEventListener("click", () => say(""));

// With a token, a page comes locked, since only this script can send the key.
const signedIn = signIn();
if (location.hash.includes("key=")) await signedIn;
if (byId("locked")) await refresh();
else await drawCharts().catch(refresh);
// A gateway that is slow to answer is asked less often.
for (let tookMs = 0; ; ) {
  await new Promise((wake) => setTimeout(wake, Math.min(Math.max(REFRESH_MS, 10 * tookMs), PATIENCE_MS)));
  const began = performance.now();
  if (!document.hidden && document.querySelector("[data-live]")) await refresh();
  tookMs = performance.now() - began;
}
