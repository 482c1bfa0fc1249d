// Importing a spreadsheet: its changes are shown first, and made only on request.

import { call } from "./api.js";
import { banner, element, noticed, onSubmit, reveal, tag } from "./dom.js";
import { cell, nameCell } from "./tables.js";
import { counted, FIELDS } from "./words.js";

const SHOWN_ROWS = 2000;

const shown = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value ?? []].flat().join(", ") || "none");
const summary = ({ added, updated, unchanged }) => `${counted(added.length, "new member")}, ${updated.length} changed, ${unchanged.length} unchanged.`;

const leftOut = ({ kept_erased }) =>
  kept_erased.length && `Left out: ${counted(kept_erased.length, "name")} that you erased earlier. Take them off the spreadsheet, unless they have joined again.`;

function rows({ added, updated, changes, kept_erased }) {
  const bySubject = Map.groupBy(changes, ({ subject }) => subject);
  const row = ([name, status, tone]) => {
    const lines = (bySubject.get(name) ?? []).map(({ field, old, new: value }) =>
      element("p", {}, `${FIELDS[field]}: ${status === "New" ? "" : `${shown(old)} → `}${shown(value)}`),
    );
    return element("tr", {}, nameCell(name), cell(tag(status, tone)), cell(...lines));
  };
  const kinds = [[kept_erased, "Erased earlier", "no"], [updated, "Changed", "warn"], [added, "New", "yes"]];
  return kinds.flatMap(([names, ...status]) => names.map((name) => [name, ...status])).slice(0, SHOWN_ROWS).map(row);
}

export function roster(page) {
  const [form, result, table, apply] = ["form", ".result", ".listing", "form .primary"].map((part) => page.querySelector(part));
  const addErased = form.elements.add_erased;
  let asked;

  async function preview() {
    table.hidden = apply.hidden = true;
    result.replaceChildren();
    const mine = (asked = { dates: form.elements.dates.value, add_erased: String(addErased.checked) });
    const [file] = form.elements.file.files;
    if (!file) return;
    // A copy, so that what is imported is what was shown, even if the file is saved again.
    mine.file = new Blob([await file.arrayBuffer()]);
    const plan = await call("POST", "roster", { form: { ...mine, dry_run: true } });
    if (mine !== asked) return;
    const count = plan.added.length + plan.updated.length;
    const unused = plan.ignored_columns.length && `These columns are not used: ${plan.ignored_columns.join(", ")}.`;
    const listed = count + plan.kept_erased.length;
    const cut = listed > SHOWN_ROWS && `The first ${SHOWN_ROWS} are listed.`;
    table.querySelector("tbody").replaceChildren(...rows(plan));
    table.hidden = !listed;
    apply.hidden = !count;
    addErased.parentElement.hidden = !plan.kept_erased.length && !addErased.checked;
    reveal(result, banner("warn", count ? "Nothing is changed yet" : "Nothing to change", summary(plan), leftOut(plan), unused, cut));
  }

  async function importIt() {
    if (apply.hidden) return;
    const done = await call("POST", "roster", { form: asked });
    table.querySelector("tbody").replaceChildren(...rows(done));
    apply.hidden = addErased.parentElement.hidden = true;
    form.reset();
    reveal(result, banner("yes", "Imported", summary(done), leftOut(done), done.added.length && "New members can enter once their hand is enrolled."));
  }
  // Or choosing the same file again, once it is corrected, would go unnoticed.
  form.elements.file.onclick = () => {
    form.elements.file.value = "";
    addErased.checked = false;
    preview();
  };
  form.onchange = noticed(page, preview);
  onSubmit(form, noticed(page, importIt));
}
