// Tables that are read a page at a time, and the buttons in their rows.

import { newestOnly } from "./api.js";
import { element, fields, noticed, onSubmit } from "./dom.js";

const PAGE_ROWS = 50;

export const cell = (...children) => element("td", {}, ...children);
export const nameCell = (...children) => element("td", { className: "name" }, ...children);
export const memberHash = (name) => `#member/${encodeURIComponent(name)}`;
export const memberLink = (name) => element("a", { href: memberHash(name) }, name);

/** A row's last cell. A failure is written there, where the eye is. */
export function actions() {
  const buttons = element("div", { className: "row end" });
  const root = cell(buttons, element("p", { className: "notice", role: "alert" }));
  /** `of` tells a screen reader which row the button is in. */
  const add = (text, of, work, className = "") =>
    buttons.append(element("button", { className, ariaLabel: `${text} ${of}`, onclick: noticed(root, work) }, text));
  return { root, add };
}

/** A table filtered by the page's form. `fetchRows` gets the last item so far. Returns a function that reloads it. */
export function listing(page, fetchRows, toRow) {
  const [form, body, more, none] = ["form", "tbody", ".more", ".none"].map((part) => page.querySelector(part));
  const newest = newestOnly();
  let last;
  async function load(after) {
    const items = await newest(fetchRows(fields(form), PAGE_ROWS + 1, after));
    if (!items) return;
    // Earlier rows are left alone, with whatever is being typed in them.
    if (!after) body.replaceChildren();
    body.append(...items.slice(0, PAGE_ROWS).map(toRow));
    last = items[PAGE_ROWS - 1];
    more.hidden = items.length <= PAGE_ROWS;
    none.hidden = body.rows.length > 0;
  }
  const reload = noticed(page, () => {
    more.hidden = true;
    return load();
  });
  more.onclick = noticed(page, () => load(last));
  form.oninput = reload;
  onSubmit(form, reload);
  reload();
  return reload;
}
