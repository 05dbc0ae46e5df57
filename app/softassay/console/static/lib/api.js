// Calls the service, with the key if there is one.
import { h } from "./dom.js";
import { asWords } from "./format.js";
import { setServiceTime } from "./time.js";
import { visitSignal } from "./visit.js";

const KEY = "softassay.key";
const REFUSAL = "softassay.refusal";
const UNREACHABLE = "The service does not answer. Check that it is running and that the network is up.";
export const PAGE_LIMIT = 1000;

/** `refusal` says why the last key was dropped. It outlasts the keyless calls and reloads that follow. */
export const key = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  set(secret, remember) {
    sessionStorage.removeItem(REFUSAL);
    (remember ? localStorage : sessionStorage).setItem(KEY, secret);
  },
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
  refusal: () => sessionStorage.getItem(REFUSAL),
};

// What to do in the console about a refusal's code.
const ADVICE = {
  not_in_service: "Promote one under Versions.",
  model_in_service: "Take it out of service first, under Versions.",
  being_fitted: "Cancel its fit first.",
  stale: "Load the page again, and repeat your change if it still applies.",
};

// The `ETag` of each model that the page has read. An edit sends it back, so that a page which has gone
// stale cannot undo what someone else has done.
const revisions = new WeakMap();
const EDITS = ["PUT", "PATCH", "DELETE"];
const MODEL_PATH = /^\/models\/[^/?]+/;

/** A refusal: its code, its cause, and the fields that would settle it. `status` is 0 without an answer. */
export class ApiError extends Error {
  constructor(status, { code, cause, fields = [] }) {
    super();
    Object.assign(this, { status, code, cause, fields });
    this.message = this.worded(() => null);
  }

  /** The cause and the remedy. `spell` names a field and a value as the page does, where it can. */
  worded(spell) {
    const remedy = ({ field, values, say }) => {
      // The whole request, or a whole entry of a list, has no name that the user would know.
      if (/^body$|\.\d+$/.test(field)) return say.replace("{}: ", "");
      const choices = values.length ? values : [undefined];
      const spelled = choices.map((value) => spell(field, value) ?? asWords(field, value));
      return say.replace("{}", () => spelled.join(" or "));
    };
    const text = [this.cause, ...this.fields.map(remedy), ADVICE[this.code]].join(" ").trim();
    return text.replace(/`([a-z_]+)`/g, (written, field) => spell(field) ?? written);
  }

  /** Whether the service or its database is away, so that the same call may soon succeed. */
  get isOutage() {
    return this.status === 0 || this.status > 500;
  }
}

export const unreachable = () => new ApiError(0, { cause: UNREACHABLE });

/** A template tag that keeps each value one segment of a path: url`/models/${name}`. */
export const url = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text ? `${path}?${text}` : path;
}

const authorization = () => (key.get() ? { Authorization: `Bearer ${key.get()}` } : {});

function refusal(status, text, headers) {
  let problem;
  try {
    problem = JSON.parse(text);
  } catch {
    problem = null;
  }
  const foreign = { cause: `Something other than softassay answered, with status ${status}.` };
  const error = new ApiError(status, problem?.fields ? problem : foreign);
  if (status === 401) {
    if (headers.Authorization) sessionStorage.setItem(REFUSAL, error.message);
    // The user may have signed in while this call was under way.
    if (headers.Authorization === authorization().Authorization || !key.get()) {
      key.forget();
      dispatchEvent(new Event("unauthenticated"));
    }
  }
  return error;
}

async function request(method, path, { query, body, seconds, unseen, accept = "application/json" } = {}) {
  const visit = visitSignal();
  const isJson = body?.constructor === Object;
  const type = body && { "Content-Type": isJson ? "application/json" : "application/octet-stream" };
  // A change is never abandoned half way, and a download goes on after its page is left.
  const ends = [
    method === "GET" && accept === "application/json" && visit,
    seconds && AbortSignal.timeout(seconds * 1000),
  ];
  const seen = revisions.get(visit) ?? revisions.set(visit, new Map()).get(visit);
  const model = MODEL_PATH.exec(path)?.[0];
  const guard = EDITS.includes(method) && seen.has(model) && { "If-Match": seen.get(model) };
  const headers = { Accept: accept, ...type, ...guard, ...authorization() };
  let response, content;
  try {
    response = await fetch(withQuery(path, query), {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
      cache: "no-store",
      signal: AbortSignal.any(ends.filter(Boolean)),
    });
    content = await response.blob();
  } catch {
    if (method === "GET") visit.throwIfAborted();
    throw unreachable();
  }
  setServiceTime(response.headers.get("Date"));
  if (!response.ok) throw refusal(response.status, await content.text(), headers);
  if (method === "GET" && path === model && !unseen) seen.set(model, response.headers.get("ETag"));
  // The page's own edit must not make it stale. If this fails, the next edit asks for a reload.
  if (guard) await request("GET", model, { seconds: 5 }).catch(() => {});
  return content;
}

async function call(...details) {
  const visit = visitSignal();
  const text = await (await request(...details)).text();
  visit.throwIfAborted();
  return text ? JSON.parse(text) : null;
}

export const get = (path, query, seconds) => call("GET", path, { query, seconds });
/** Read without showing it to the user, whose page therefore stays as stale as it is. */
export const peek = (path) => call("GET", path, { unseen: true, seconds: 10 });
export const post = (path, body, query) => call("POST", path, { body, query });
export const put = (path, body) => call("PUT", path, { body });
export const amend = (path, body) => call("PATCH", path, { body });
export const remove = (path, query) => call("DELETE", path, { query });

/** Every item of a paged list. */
export async function getAll(path, query) {
  const items = [];
  for (;;) {
    const page = await get(path, { ...query, offset: items.length, limit: PAGE_LIMIT });
    items.push(...page.items);
    if (!page.items.length || items.length >= page.total) return items;
  }
}

/** Save a response as a file. A plain link could not carry the key. */
export async function download(path, name, query, accept = "*/*") {
  const href = URL.createObjectURL(await request("GET", path, { query, accept }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Send files as a form. It uses XMLHttpRequest because fetch cannot report how much has gone. */
export async function upload(path, files, query, onProgress) {
  const visit = visitSignal();
  const form = new FormData();
  for (const file of files) form.append("file", file);
  const sending = new XMLHttpRequest();
  sending.open("POST", withQuery(path, query));
  const headers = authorization();
  for (const header of Object.entries(headers)) sending.setRequestHeader(...header);
  sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  await new Promise((resolve) => {
    sending.onloadend = resolve;
    sending.send(form);
  });
  if (!sending.status) {
    const cause = `${UNREACHABLE} If the file has changed since you chose it, choose it again.`;
    throw new ApiError(0, { cause });
  }
  if (sending.status !== 201) throw refusal(sending.status, sending.responseText, headers);
  visit.throwIfAborted();
  return JSON.parse(sending.responseText);
}
