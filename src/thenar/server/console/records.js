// The pages that are tables: members, the log and keys.

import { call, send } from "./api.js";
import { actions, banner, cell, confirmed, element, fields, listing, moment, nameCell, noticed, onSubmit, tag } from "./dom.js";

const OUTCOMES = {
  accepted: ["Accepted", "yes"],
  no_match: ["No match", "no"],
  expired: ["Expired", "warn"],
  locked: ["Locked", "warn"],
  damaged: ["Damaged record", "warn"],
  no_references: ["No usable sample", "warn"],
  unusable_sample: ["Unusable sample", "warn"],
  failed: ["Failed", "warn"],
  done: ["Done"],
};

/** A button whose failure is shown on the page. `of` tells a screen reader which row it is in. */
function button(page, text, of, work, className = "") {
  return element("button", { className, ariaLabel: `${text} ${of}`, onclick: noticed(page, work) }, text);
}

export function members(page) {
  const fetchRows = async (query, shown) => (await call("GET", "subjects", { query: { ...query, offset: shown.length } })).subjects;
  const reload = listing(page, fetchRows, (member) => row(member));

  function row(member) {
    const { name, traits, valid_until, expired, locked_for } = member;
    const path = encodeURIComponent(name);
    const day = element("input", { type: "date", value: valid_until ?? "", ariaLabel: `Last valid day of ${name}` });

    async function refresh() {
      const fresh = row(Object.assign(member, await call("GET", `subjects/${path}`)));
      line.replaceWith(fresh);
      fresh.querySelector("input").focus();
    }
    // Never saved as it is typed: half a year is a day long past, and half a date is no end at all.
    const save = button(page, "Save", name, async () => {
      if (!day.reportValidity()) return;
      await send("PATCH", `subjects/${path}`, { json: { valid_until: day.value || null } });
      await refresh();
    });
    save.hidden = true;
    day.oninput = () => { save.hidden = false; };
    const unlock = async () => {
      await send("DELETE", `locks/${path}`);
      await refresh();
    };
    const remove = async () => {
      if (!(await confirmed(`Remove ${name}?`, "Their images and templates are erased for good.", "Remove"))) return;
      await send("DELETE", `subjects/${path}`);
      await reload();
      page.focus();
    };
    const line = element(
      "tr",
      {},
      nameCell(name),
      cell(traits.join(", ")),
      cell(expired ? tag("Expired", "no") : locked_for ? tag("Locked", "warn") : tag("Active", "yes")),
      cell(element("div", { className: "row" }, day, save)),
      actions(locked_for && button(page, "Unlock", name, unlock), button(page, "Remove", name, remove, "danger")),
    );
    return line;
  }

  page.querySelector(".erase").onclick = noticed(page, async () => {
    const text = "Everyone whose last valid day has passed is erased for good.";
    if (!(await confirmed("Erase expired members?", text, "Erase"))) return;
    await send("DELETE", "expired");
    await reload();
  });
}

export function log(page, { me }) {
  const fetchRows = async (query, shown) => (await call("GET", "log", { query: { ...query, before: shown.at(-1)?.id } })).events;
  listing(page, fetchRows, ({ time, subject, action, outcome, actor }) =>
    element("tr", {}, cell(moment(time, me.zone)), nameCell(subject), cell(action), cell(tag(...(OUTCOMES[outcome] ?? [outcome]))), cell(actor)),
  );
  page.querySelector(".export").onclick = noticed(page, async () => {
    const reply = await send("GET", "log.csv", { query: fields(page.querySelector("form")) });
    const href = URL.createObjectURL(await reply.blob());
    element("a", { href, download: "thenar-log.csv" }).click();
    URL.revokeObjectURL(href);
  });
}

export function keys(page, { me }) {
  const [form, result, body] = ["form", ".result", "tbody"].map((part) => page.querySelector(part));
  const reload = noticed(page, async () => body.replaceChildren(...(await call("GET", "keys")).keys.map(row)));

  function row({ id, name, role, created, revoked }) {
    const revoke = async () => {
      if (!(await confirmed(`Revoke ${name}?`, "Whatever uses this key stops working at once.", "Revoke"))) return;
      await send("DELETE", `keys/${id}`);
      await reload();
      page.focus();
    };
    const state = revoked ? tag("Revoked") : button(page, "Revoke", name, revoke, "danger");
    return element("tr", {}, nameCell(name), cell(element("code", {}, id)), cell(role), cell(moment(created, me.zone)), actions(state));
  }

  async function create() {
    const { name, key } = await call("POST", "keys", { json: fields(form) });
    result.replaceChildren(banner("yes", `Key for ${name}`, element("code", {}, key), "Copy it now. It is shown only this once."));
    form.reset();
    await reload();
  }
  onSubmit(form, noticed(page, create));
  reload();
}
