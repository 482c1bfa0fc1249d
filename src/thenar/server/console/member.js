// One member's page: rights, samples and recent events.

import { call, download, send } from "./api.js";
import { confirmed, element, moment, noticed, onSubmit } from "./dom.js";
import { eventCells } from "./log.js";
import { removed, states } from "./members.js";
import { cell, memberHash } from "./tables.js";
import { FIELDS, GROUP_SEPARATOR, split, TRAITS } from "./words.js";

const RECENT_EVENTS = 20;

function typedRights({ elements }) {
  const value = (input) => {
    if (input.type === "checkbox") return input.checked;
    return input.name === "groups" ? split(input.value, GROUP_SEPARATOR) : input.value.trim() || null;
  };
  return Object.fromEntries(Object.keys(FIELDS).map((field) => [field, value(elements[field])]));
}

export function member(page, { me, today, name }) {
  const part = (selector) => page.querySelector(selector);
  const [rights, renaming] = [part(".rights"), part(".rename")];
  const path = encodeURIComponent(name);
  let shown;

  async function showRecord() {
    const record = await call("GET", `subjects/${path}`);
    const by = record.enrolled_by ? ` Enrolled by ${record.enrolled_by}.` : "";
    const consent = record.consented ? `Consent recorded ${moment(record.consented, me.zone)}.` : "No consent is recorded.";
    part(".lead").textContent = `Added ${moment(record.enrolled, me.zone)}.${by} ${consent}`;
    part(".states").replaceChildren(...states(record, today()));
    part(".unlock").hidden = !record.locked_for;
    part(".record").hidden = false;
    const { events } = await call("GET", "log", { query: { subject: name, limit: RECENT_EVENTS } });
    const row = (event) => element("tr", {}, cell(moment(event.time, me.zone)), ...eventCells(event));
    part("tbody").replaceChildren(...events.map(row));
    return record;
  }

  function showRights(record) {
    for (const field of Object.keys(FIELDS)) rights.elements[field].value = [record[field] ?? []].flat().join(", ");
    rights.elements.suspended.checked = record.suspended;
    shown = typedRights(rights);
  }

  async function showSamples() {
    const { samples } = await call("GET", `samples/${path}`);
    part(".samples ul").replaceChildren(...samples.map(sampleCard));
  }

  function sampleCard({ id, trait, added, quality, picture }, index) {
    const remove = async () => {
      if (!(await confirmed("Remove this image?", `It is erased for good. ${name} stays a member.`, "Remove"))) return;
      await send("DELETE", `samples/${path}`, { query: { id } });
      await Promise.all([showSamples(), showRecord()]);
      part(".samples a").focus();
    };
    return element(
      "li",
      {},
      element("img", { src: picture, alt: TRAITS[trait] ?? trait }),
      element("b", {}, quality === null ? "Cannot be used" : `Quality ${quality}`),
      element("small", {}, added ? new Date(added).toLocaleDateString([], { dateStyle: "medium", timeZone: me.zone }) : "Date not known"),
      element("button", { className: "danger", ariaLabel: `Remove image ${index + 1}`, onclick: noticed(part(".samples"), remove) }, "Remove"),
    );
  }

  async function saveRights() {
    // Only what was changed here, so that another desk's change to the rest stands.
    const changes = Object.entries(typedRights(rights)).filter(([field, value]) => String(value) !== String(shown[field]));
    if (changes.length) await send("PATCH", `subjects/${path}`, { json: Object.fromEntries(changes) });
    showRights(await showRecord());
    part(".saved").textContent = "Saved.";
  }

  async function rename() {
    const wanted = renaming.elements.name.value.trim();
    if (wanted === name) return;
    await send("PUT", `names/${path}`, { json: { name: wanted } });
    location.replace(memberHash(wanted));
  }

  part("h1").textContent = renaming.elements.name.value = name;
  part(".samples a").href = `#enrol/${path}`;
  rights.oninput = () => { part(".saved").textContent = ""; };
  onSubmit(rights, noticed(rights, saveRights));
  onSubmit(renaming, noticed(renaming, rename));
  part(".export").hidden = me.role !== "admin";
  part(".export").onclick = noticed(page, () => download(`exports/${path}`, `${name}.zip`));
  part(".unlock").onclick = noticed(page, () => send("DELETE", `locks/${path}`).then(showRecord));
  part(".remove").onclick = noticed(page, async () => (await removed(name)) && location.replace("#members"));
  noticed(page, async () => {
    showRights(await showRecord());
    await showSamples();
  })();
}
