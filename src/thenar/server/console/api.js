// Calls to the service. The key lasts as long as the tab, and travels only in a header.

export const session = {
  get key() { return sessionStorage.getItem("key"); },
  start(key) { sessionStorage.setItem("key", key); },
  end() { sessionStorage.removeItem("key"); location.reload(); },
};

export class Refusal extends Error {
  constructor(status, message, retryAfter = 0, code = null) {
    super(message);
    Object.assign(this, { status, retryAfter, code });
  }
}

const PATIENCE_MS = 60_000;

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
    throw new Refusal(0, "The service cannot be reached.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && key === session.key) session.end();
  // A proxy in between answers in its own way.
  const { error, message } = await reply.json().catch(() => ({}));
  throw new Refusal(reply.status, message ?? `The service answered ${reply.status}.`, Number(reply.headers.get("Retry-After")), error);
}

export async function call(...request) {
  return (await send(...request)).json();
}
