// Building the page. Text only ever enters it as text nodes.

const SVG = "http://www.w3.org/2000/svg";

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const icon = (name) => shape("svg", { "aria-hidden": true }, shape("use", { href: `#i-${name}` }));
export const template = (id) => document.getElementById(id).content.cloneNode(true);
export const fields = (form) => Object.fromEntries(new FormData(form));
export const tag = (text, tone = "") => element("span", { className: `tag ${tone}` }, text);
export const cell = (...children) => element("td", {}, ...children);
export const nameCell = (name) => element("td", { className: "name" }, name);
export const actions = (...buttons) => cell(element("div", { className: "row end" }, ...buttons));
export const moment = (time, timeZone) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", timeZone });

/** A result. `tone` is yes, no, warn or hand, and also names the icon. */
export function banner(tone, title, ...lines) {
  const text = element("div", {}, element("h2", {}, title), ...lines.map((line) => line && element("p", {}, line)));
  return element("div", { className: `banner ${tone}` }, icon(tone), text);
}

export function confirmed(title, text, verb) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent = text;
  dialog.querySelector(".danger").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue === "yes"); });
}

/** Wrap a handler so that its failure is written in the notice under `root`. */
export function noticed(root, work) {
  const notice = root.querySelector(".notice");
  return async (event) => {
    notice.textContent = "";
    try {
      await work(event);
    } catch (error) {
      notice.textContent = error.message;
    }
  };
}

/** Handle a form's submissions, one at a time. */
export function onSubmit(form, work) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await work();
    } finally {
      form.ariaBusy = "false";
    }
  };
}

const PAGE_ROWS = 50;

/** A table filtered by the page's form and read a page at a time. Returns a function that reloads it. */
export function listing(page, fetchRows, toRow) {
  const [form, body, more, none] = ["form", "tbody", ".more", ".none"].map((part) => page.querySelector(part));
  let shown = [];
  let latest;
  async function load(earlier) {
    const request = (latest = fetchRows({ ...fields(form), limit: PAGE_ROWS + 1 }, earlier));
    const rows = await request;
    if (request !== latest) return;
    shown = [...earlier, ...rows.slice(0, PAGE_ROWS)];
    body.replaceChildren(...shown.map(toRow));
    more.hidden = rows.length <= PAGE_ROWS;
    none.hidden = shown.length > 0;
  }
  const reload = noticed(page, () => load([]));
  more.onclick = noticed(page, () => load(shown));
  form.oninput = reload;
  onSubmit(form, reload);
  reload();
  return reload;
}

const TRAITS = {
  hand: "Hand, photo or scan",
  vein: "Hand veins, near-infrared",
  foot: "Foot, scan",
  finger: "Fingerprint",
  "palm-crop": "Palm, already cut out",
  "vein-crop": "Veins, already cut out",
};

/** What staff must know of a gallery that has raised its own thresholds. */
export function raisedThresholds(raised) {
  return Object.entries(raised).map(([trait, factor]) =>
    banner(
      "warn",
      `Checks are stricter: ${TRAITS[trait] ?? trait}`,
      `Different members look more alike than they should, so a match now needs ${factor} times the usual score.`,
      "Members may need more tries. Clean the sensor, and ask whoever runs the service to calibrate it.",
    ),
  );
}

/** Offer the traits that the gallery holds, or every trait, starting on the one last used. */
export function offerTraits(select, held, everyTrait = false) {
  const offered = everyTrait || !held.length ? Object.keys(TRAITS) : held;
  const last = localStorage.getItem("trait");
  const first = held.includes(last) ? last : (held[0] ?? offered[0]);
  select.append(...offered.map((trait) => new Option(TRAITS[trait] ?? trait, trait, trait === first, trait === first)));
  select.addEventListener("change", () => localStorage.setItem("trait", select.value));
}
