// Importing a spreadsheet: its changes are shown first, and made only on request.

import { call } from "./api.js";
import { banner, element, noticed, onSubmit, reveal, tag } from "./dom.js";
import { cell, nameCell } from "./tables.js";
import { counted, FIELDS } from "./words.js";

const SHOWN_ROWS = 2000;

const shown = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value ?? []].flat().join(", ") || "none");
const summary = ({ added, updated, unchanged }) => `${counted(added.length, "new member")}, ${updated.length} changed, ${unchanged.length} unchanged.`;

function rows({ added, updated, changes }) {
  const bySubject = Map.groupBy(changes, ({ subject }) => subject);
  const row = (name, isNew) => {
    const lines = (bySubject.get(name) ?? []).map(({ field, old, new: value }) =>
      element("p", {}, `${FIELDS[field]}: ${isNew ? "" : `${shown(old)} → `}${shown(value)}`),
    );
    return element("tr", {}, nameCell(name), cell(isNew ? tag("New", "yes") : tag("Changed", "warn")), cell(...lines));
  };
  return [...updated, ...added].slice(0, SHOWN_ROWS).map((name, index) => row(name, index >= updated.length));
}

export function roster(page) {
  const [form, result, table, apply] = ["form", ".result", ".listing", "form .primary"].map((part) => page.querySelector(part));
  let asked;

  async function preview() {
    table.hidden = apply.hidden = true;
    result.replaceChildren();
    const mine = (asked = { dates: form.elements.dates.value });
    const [file] = form.elements.file.files;
    if (!file) return;
    // A copy, so that what is imported is what was shown, even if the file is saved again.
    mine.file = new Blob([await file.arrayBuffer()]);
    const plan = await call("POST", "roster", { form: { ...mine, dry_run: true } });
    if (mine !== asked) return;
    const count = plan.added.length + plan.updated.length;
    const unused = plan.ignored_columns.length && `These columns are not used: ${plan.ignored_columns.join(", ")}.`;
    const cut = count > SHOWN_ROWS && `The first ${SHOWN_ROWS} are listed.`;
    table.querySelector("tbody").replaceChildren(...rows(plan));
    table.hidden = apply.hidden = !count;
    reveal(result, banner("warn", count ? "Nothing is changed yet" : "Nothing to change", summary(plan), unused, cut));
  }

  async function importIt() {
    if (apply.hidden) return;
    const done = await call("POST", "roster", { form: asked });
    table.querySelector("tbody").replaceChildren(...rows(done));
    apply.hidden = true;
    form.reset();
    reveal(result, banner("yes", "Imported", summary(done), done.added.length && "New members can enter once their hand is enrolled."));
  }
  // Or choosing the same file again, once it is corrected, would go unnoticed.
  form.elements.file.onclick = () => {
    form.elements.file.value = "";
    preview();
  };
  form.onchange = noticed(page, preview);
  onSubmit(form, noticed(page, importIt));
}
