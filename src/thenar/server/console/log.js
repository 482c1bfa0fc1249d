// The log: who came through which door, and who failed.

import { call, download, newestOnly } from "./api.js";
import { element, fields, moment, noticed, tag } from "./dom.js";
import { cell, listing, memberLink, nameCell } from "./tables.js";
import { DETAILS, OUTCOMES } from "./words.js";

/** What happened, where, and why. Some deeds have the value that they set as their outcome. */
export function eventCells({ action, door, outcome, detail, score, threshold, actor }) {
  const why = [
    outcome in OUTCOMES ? "" : outcome,
    DETAILS[detail] ?? (action.endsWith("-key") ? detail : detail?.replaceAll("_", " ")),
    threshold && `Score ${score.toFixed(1)}; ${threshold.toFixed(1)} was needed`,
  ].filter(Boolean);
  const result = cell(tag(...(OUTCOMES[outcome] ?? OUTCOMES.done)), ...why.map((text) => element("small", {}, text)));
  return [cell(action.replaceAll("-", " ")), cell(door), result, cell(element("small", {}, actor))];
}

export function log(page, { me, today }) {
  const form = page.querySelector("form");
  const { door, outcome, since, until } = form.elements;
  outcome.append(...Object.entries(OUTCOMES).map(([code, [label]]) => new Option(label, code)));
  const newest = newestOnly();

  async function showCounts(query) {
    const found = await newest(call("GET", "log/counts", { query }));
    if (!found) return;
    const { counts } = found;
    const known = Object.entries(counts).filter(([code]) => code in OUTCOMES && code !== "done");
    const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
    const chip = ([code, count]) => tag(`${OUTCOMES[code][0]}: ${count.toLocaleString()}`, OUTCOMES[code][1]);
    page.querySelector(".counts").replaceChildren(tag(`Events: ${total.toLocaleString()}`), ...known.map(chip));
  }

  async function fetchRows(query, limit, last) {
    if (!last) noticed(page, () => showCounts(query))();
    return (await call("GET", "log", { query: { ...query, limit, before: last?.id } })).events;
  }
  const row = (event) =>
    element("tr", {}, cell(moment(event.time, me.zone)), nameCell(event.subject && memberLink(event.subject)), ...eventCells(event));
  const reload = listing(page, fetchRows, row);

  for (const button of page.querySelectorAll("[data-days-ago]")) {
    button.onclick = () => {
      since.value = until.value = today(Number(button.dataset.daysAgo));
      reload();
    };
  }
  page.querySelector(".zone").textContent = me.zone;
  page.querySelector(".export").onclick = noticed(page, () => download("log.csv", "thenar-log.csv", fields(form)));
  noticed(page, async () => door.append(...(await call("GET", "doors")).doors.map(({ name }) => new Option(name, name))))();
}
