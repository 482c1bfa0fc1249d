// Keys: making them, and taking them back.

import { call, send } from "./api.js";
import { banner, confirmed, element, fields, moment, noticed, onSubmit, reveal, tag } from "./dom.js";
import { actions, cell, nameCell } from "./tables.js";

export function keys(page, { me }) {
  const [form, result, body] = ["form", ".result", "tbody"].map((part) => page.querySelector(part));
  const reload = noticed(page, async () => body.replaceChildren(...(await call("GET", "keys")).keys.map(row)));

  async function revoke({ id, name, role }) {
    const { keys: all, own } = await call("GET", "keys");
    if (role === "admin" && !all.some((key) => key.id !== id && key.role === "admin" && !key.revoked)) {
      throw new Error("This is the last admin key. Create another first, or nobody can manage keys.");
    }
    const text = id === own ? "You are signed in with this key, and will be signed out." : "Whatever uses this key stops working at once.";
    if (!(await confirmed(`Revoke ${name}?`, text, "Revoke"))) return;
    await send("DELETE", `keys/${id}`);
    await reload();
    page.focus();
  }

  function row(key) {
    const { root, add } = actions();
    if (key.revoked) root.firstChild.append(tag("Revoked"));
    else add("Revoke", key.name, () => revoke(key), "danger");
    const facts = [element("code", {}, key.id), key.role, key.door, moment(key.created, me.zone)];
    return element("tr", {}, nameCell(key.name), ...facts.map((fact) => cell(fact)), root);
  }

  async function create() {
    const { door, ...asked } = fields(form);
    const { name, key } = await call("POST", "keys", { json: { ...asked, door: door || null } });
    reveal(result, banner("yes", `Key for ${name}`, element("code", {}, key), "Copy it now. It is shown only this once."));
    form.elements.name.value = "";
    await reload();
  }

  const { door, role } = form.elements;
  role.onchange = () => { door.disabled = role.value !== "terminal"; };
  onSubmit(form, noticed(page, create));
  noticed(page, async () => {
    const { doors } = await call("GET", "doors");
    // A key without a door lets every member in at any hour, so that is never what a slip gives.
    door.prepend(...doors.map(({ name }) => new Option(name, name)));
    door.selectedIndex = 0;
  })();
  reload();
}
