// Calls to the service. The key lasts as long as the tab, and travels only in a header.

import { element } from "./dom.js";
import { explained } from "./words.js";

export const session = {
  get key() { return sessionStorage.getItem("key"); },
  start(key) { sessionStorage.setItem("key", key); },
  end() { sessionStorage.removeItem("key"); location.reload(); },
};

class Refusal extends Error {
  constructor(status, message, retryAfter = 0, code = null) {
    super(message);
    Object.assign(this, { status, retryAfter, code });
  }

  /** Whether the service's own answer never came, so that the request may have been carried out. */
  get unanswered() {
    return !this.code;
  }
}

const PATIENCE_MS = 60_000;
const UNREACHABLE = "The service cannot be reached.";

/** Name and value pairs, with lists spread out and blanks left out. */
function pairs(fields) {
  return Object.entries(fields).flatMap(([name, values]) => [values].flat().filter(Boolean).map((value) => [name, value]));
}

export async function send(method, path, { query = {}, form, json, key = session.key } = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(key)}` };
  let body;
  if (form) {
    body = new FormData();
    for (const [name, value] of pairs(form)) body.append(name, value);
  } else if (json) {
    body = JSON.stringify(json);
    headers["Content-Type"] = "application/json";
  }
  const address = `v1/${path}?${new URLSearchParams(pairs(query))}`;
  const reply = await fetch(address, { method, headers, body, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Refusal(0, UNREACHABLE);
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && key === session.key) session.end();
  // A proxy in between answers in its own way.
  const { error, message } = await reply.json().catch(() => ({}));
  const text = message ? explained(error, message) : UNREACHABLE;
  throw new Refusal(reply.status, text, Number(reply.headers.get("Retry-After")), error);
}

export async function call(...request) {
  return (await send(...request)).json().catch(() => {
    throw new Refusal(0, UNREACHABLE);
  });
}

/** For requests that supersede each other. The function gives a request's reply, or null once a later one is made. */
export function newestOnly() {
  let newest;
  return async (request) => {
    newest = request;
    const reply = await request;
    return request === newest ? reply : null;
  };
}

export async function download(path, name, query) {
  const href = URL.createObjectURL(await (await send("GET", path, { query })).blob());
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
