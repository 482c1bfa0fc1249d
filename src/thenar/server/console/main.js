// Signing in, and moving between pages.

import { call, session } from "./api.js";
import { element, noticed, onSubmit, template } from "./dom.js";
import { door } from "./door.js";
import { enrol } from "./enrol.js";
import { keys } from "./keys.js";
import { log } from "./log.js";
import { member } from "./member.js";
import { members } from "./members.js";
import { roster } from "./roster.js";
import { site } from "./site.js";
import { raisedThresholds } from "./traits.js";
import { verify } from "./verify.js";

const PAGES = { enrol, verify, door, members, member, roster, log, site, keys };
const ROLES = ["terminal", "operator", "admin"];
const RETRY_MS = 2000;
const byId = (id) => document.getElementById(id);
const signIn = byId("sign-in");
let visit = new AbortController();

/** A day in the gallery's time zone, whatever the browser's, as 2030-12-31. */
function dayIn(timeZone, daysAgo) {
  const day = new Date(new Date().toLocaleDateString("sv", { timeZone }));
  day.setUTCDate(day.getUTCDate() - daysAgo);
  return day.toISOString().slice(0, 10);
}

/** The page and the member's name in the address. A name that cannot be read counts as none. */
function addressed() {
  const [page, encoded = ""] = location.hash.slice(1).split("/");
  try {
    return [page, decodeURIComponent(encoded)];
  } catch {
    return [page, ""];
  }
}

function showScreen(id) {
  for (const screen of ["sign-in", "outage", "shell"]) byId(screen).hidden = screen !== id;
}

async function show() {
  visit.abort();
  const { signal: leaving } = (visit = new AbortController());
  byId("page").replaceChildren();
  if (!session.key) {
    showScreen("sign-in");
    return signIn.querySelector("input").focus();
  }
  const me = await call("GET", "me").catch(() => null);
  if (leaving.aborted) return;
  showScreen(me ? "shell" : "outage");
  if (!me) return setTimeout(() => leaving.aborted || show(), RETRY_MS);

  byId("key-name").textContent = me.name;
  byId("key-role").textContent = me.role;
  const links = [...document.querySelectorAll("nav a")];
  for (const link of links) link.hidden = ROLES.indexOf(link.dataset.role) > ROLES.indexOf(me.role);
  const allowed = links.filter((link) => !link.hidden);
  // A member's page lies under Members.
  const [asked, name] = addressed();
  const found = allowed.find((link) => link.hash === `#${asked === "member" ? "members" : asked}`);
  const current = found ?? allowed[0];
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  const section = found && name ? asked : current.hash.slice(1);
  document.title = `${current.textContent} · Thenar`;
  // An element of its own, so that a late reply to the last page finds nothing of this one to write in.
  const page = element("div", { tabIndex: -1 }, ...raisedThresholds(me.raised), template(`${section}-page`));
  byId("page").append(page);
  PAGES[section](page, { me, leaving, name, today: (daysAgo = 0) => dayIn(me.zone, daysAgo) });
  page.focus({ preventScroll: true });
  scrollTo(0, 0);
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
