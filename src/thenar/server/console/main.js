// Signing in, and moving between pages.

import { call, session } from "./api.js";
import { enrol, verify } from "./desk.js";
import { noticed, onSubmit, raisedThresholds, template } from "./dom.js";
import { door } from "./door.js";
import { keys, log, members } from "./records.js";

const PAGES = { enrol, verify, door, members, log, keys };
const ROLES = ["terminal", "operator", "admin"];
const byId = (id) => document.getElementById(id);
const signIn = byId("sign-in");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal: leaving } = (visit = new AbortController());
  const page = byId("page");
  page.replaceChildren();
  let me;
  try {
    me = session.key && (await call("GET", "me"));
  } catch (error) {
    signIn.querySelector(".notice").textContent = error.message;
  }
  if (leaving.aborted) return;
  signIn.hidden = Boolean(me);
  byId("shell").hidden = !me;
  if (!me) return signIn.querySelector("input").focus();

  byId("key-name").textContent = me.name;
  byId("key-role").textContent = me.role;
  const links = [...document.querySelectorAll("nav a")];
  for (const link of links) link.hidden = ROLES.indexOf(link.dataset.role) > ROLES.indexOf(me.role);
  const allowed = links.filter((link) => !link.hidden);
  const current = allowed.find((link) => link.hash === location.hash) ?? allowed[0];
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  const name = current.hash.slice(1);
  document.title = `${current.textContent} · Thenar`;
  page.append(...raisedThresholds(me.raised), template(`${name}-page`));
  PAGES[name](page, { me, leaving });
  page.focus({ preventScroll: true });
}

onSubmit(
  signIn.querySelector("form"),
  noticed(signIn, async () => {
    const input = signIn.querySelector("input");
    const key = input.value.trim();
    await call("GET", "me", { key });
    session.start(key);
    input.value = "";
    await show();
  }),
);
byId("sign-out").onclick = () => session.end();
addEventListener("hashchange", show);
show();
