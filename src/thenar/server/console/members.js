// The list of members.

import { call, send } from "./api.js";
import { confirmed, element, noticed, onSubmit, tag } from "./dom.js";
import { actions, cell, listing, memberLink, nameCell } from "./tables.js";
import { counted } from "./words.js";

export function states({ expired, suspended, samples, locked_for, valid_from }, today) {
  const tags = [
    expired && tag("Expired", "no"),
    suspended && tag("Suspended", "no"),
    valid_from > today && tag("Not started", "warn"),
    !samples && tag("No image yet", "warn"),
    locked_for && tag("Locked", "warn"),
  ].filter(Boolean);
  return tags.length ? tags : [tag("Active", "yes")];
}

/** Whether the member is gone. */
export async function removed(name) {
  const text = "Their record and images are erased for good, and the log no longer names them.";
  if (!(await confirmed(`Remove ${name}?`, text, "Remove"))) return false;
  await send("DELETE", `subjects/${encodeURIComponent(name)}`);
  return true;
}

export function members(page, { today }) {
  /** Days that were typed and not saved, by name. They outlast a search. */
  const drafts = new Map();
  const fetchRows = async (query, limit, last) => (await call("GET", "subjects", { query: { ...query, limit, after: last?.name } })).subjects;
  const reload = listing(page, fetchRows, (member) => row(member));

  function row(member) {
    const { name, groups, valid_until, locked_for } = member;
    const path = encodeURIComponent(name);
    const { root, add } = actions();
    const value = drafts.get(name) ?? valid_until ?? "";
    const day = element("input", { type: "date", max: "9999-12-31", value, ariaLabel: `Last valid day of ${name}` });
    const save = element("button", { ariaLabel: `Save ${name}`, hidden: !drafts.has(name) }, "Save");
    const form = element("form", { className: "row" }, day, save);

    async function refresh() {
      const fresh = row(await call("GET", `subjects/${path}`));
      line.replaceWith(fresh);
      fresh.querySelector("input").focus();
    }
    // Never saved as it is typed: half a year is a day long past, and half a date is no end at all.
    day.oninput = () => {
      if (day.validity.badInput) drafts.delete(name);
      else drafts.set(name, day.value);
      save.hidden = false;
    };
    const saveDay = async () => {
      await send("PATCH", `subjects/${path}`, { json: { valid_until: day.value || null } });
      drafts.delete(name);
      await refresh();
    };
    onSubmit(form, noticed(root, saveDay));
    if (locked_for) add("Unlock", name, () => send("DELETE", `locks/${path}`).then(refresh));
    const remove = async () => {
      if (!(await removed(name))) return;
      const neighbour = line.nextElementSibling ?? line.previousElementSibling;
      line.remove();
      if (neighbour) neighbour.querySelector("a").focus();
      else await reload().then(() => page.focus());
    };
    add("Remove", name, remove, "danger");
    const line = element("tr", {}, nameCell(memberLink(name)), cell(groups.join(", ")), cell(...states(member, today())), cell(form), root);
    return line;
  }

  page.querySelector(".erase").onclick = noticed(page, async () => {
    const { expired, token } = await call("GET", "expired");
    if (!expired.length) throw new Error("Nobody has expired.");
    const text = "Their last valid day has passed. All of these are erased for good, whatever the search shows:";
    if (!(await confirmed(`Erase ${counted(expired.length, "expired member")}?`, text, "Erase", { names: expired }))) return;
    await send("DELETE", "expired", { query: { token } });
    await reload();
  });
}
