// What an admin sets for the whole site: doors, and how long the log is kept.

import { call, send } from "./api.js";
import { banner, confirmed, element, fields, noticed, onSubmit } from "./dom.js";
import { actions, cell, nameCell } from "./tables.js";
import { counted, GROUP_SEPARATOR, split, TRAITS } from "./words.js";

function doors(page) {
  const [form, body, cancel] = [".door-form", "tbody", ".cancel"].map((part) => page.querySelector(part));
  const inputs = form.elements;
  inputs.trait.append(...Object.entries(TRAITS).map(([trait, label]) => new Option(label, trait)));
  const reload = noticed(page, async () => {
    body.replaceChildren(...(await call("GET", "doors")).doors.map(row));
    page.querySelector(".none").hidden = body.rows.length > 0;
    const { groups } = await call("GET", "empty-groups");
    const warning = (group) => banner("warn", `Nobody is in the group ${group} yet`, "Check its spelling, or give it to members.");
    page.querySelector(".empty-groups").replaceChildren(...groups.map(warning));
  });

  /** Without a door, the form adds one. */
  function edit(door) {
    inputs.name.value = door?.name ?? "";
    inputs.groups.value = door?.groups.join(", ") ?? "";
    inputs.hours.value = door?.hours.join("\n") ?? "";
    inputs.trait.value = door?.trait ?? "";
    inputs.name.readOnly = Boolean(door);
    cancel.hidden = !door;
    form.querySelector("h2").textContent = door ? `Change ${door.name}` : "Add a door";
    if (door) inputs.groups.focus();
  }

  function row(door) {
    const { name, groups, hours, trait } = door;
    const { root, add } = actions();
    const remove = async () => {
      if (!(await confirmed(`Remove ${name}?`, "Its keys are revoked, so it admits nobody.", "Remove"))) return;
      await send("DELETE", `doors/${encodeURIComponent(name)}`);
      await reload();
      page.focus();
    };
    add("Change", name, () => edit(door));
    add("Remove", name, remove, "danger");
    const spans = (hours.length ? hours : ["Always"]).map((span) => element("p", {}, span));
    return element("tr", {}, nameCell(name), cell(groups.join(", ") || "Everyone"), cell(...spans), cell(TRAITS[trait] ?? "Any"), root);
  }

  async function save() {
    const { name, groups, hours, trait } = fields(form);
    const json = { groups: split(groups, GROUP_SEPARATOR), hours: split(hours, /[\n;]/), trait: trait || null };
    if (inputs.name.readOnly) await send("PATCH", `doors/${encodeURIComponent(name)}`, { json });
    else await send("POST", "doors", { json: { ...json, name } });
    edit();
    await reload();
  }
  cancel.onclick = () => edit();
  onSubmit(form, noticed(form, save));
  reload();
}

function retention(form) {
  const input = form.elements.days;
  async function show() {
    const { days } = await call("GET", "retention");
    input.value = days ?? "";
    form.querySelector(".kept").textContent = days ? `Events are deleted after ${counted(days, "day")}.` : "Events are kept for good.";
  }
  async function save() {
    const days = input.value ? Number(input.value) : null;
    if (days && !(await confirmed(`Keep only ${counted(days, "day")}?`, "Older events are deleted now, for good.", "Delete older events"))) return;
    await send("PUT", "retention", { json: { days } });
    await show();
  }
  onSubmit(form, noticed(form, save));
  noticed(form, show)();
}

export function site(page, { me }) {
  page.querySelector(".zone").textContent = me.zone;
  doors(page);
  retention(page.querySelector(".retention"));
}
