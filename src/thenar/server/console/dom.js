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
export const moment = (time, timeZone) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", timeZone });

/** A result. `tone` is yes, no, warn or hand, and also names the icon. */
export function banner(tone, title, ...lines) {
  const text = element("div", {}, element("h2", {}, title), ...lines.map((line) => line && element("p", {}, line)));
  return element("div", { className: `banner ${tone}` }, icon(tone), text);
}

/** Show something where it can be seen, also on a phone. */
export function reveal(place, ...content) {
  place.replaceChildren(...content);
  place.scrollIntoView({ block: "nearest" });
}

export function confirmed(title, text, verb, { names = [], danger = true } = {}) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent = text;
  dialog.querySelector(".names").textContent = names.join("\n");
  dialog.querySelector(".primary").textContent = verb;
  dialog.querySelector(".primary").classList.toggle("danger", danger);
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
      reveal(notice, error.message);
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
