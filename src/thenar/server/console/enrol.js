// Enrolment at the desk. A new person and a known member are kept apart, so that no slip merges two people.

import { call, newestOnly } from "./api.js";
import { desk } from "./desk.js";
import { banner, confirmed, fields, noticed } from "./dom.js";
import { counted, explained } from "./words.js";

const OFFERED_MEMBERS = 30;

/** Sending the same images twice is harmless, and is how to learn what became of a lost reply. */
async function enrolled(form) {
  const send = () => call("POST", "enroll", { form });
  try {
    return await send();
  } catch (error) {
    if (!error.unanswered) throw error;
  }
  return send().catch(({ message }) => {
    const advice = "They may be enrolled already. Press Enrol again: nothing is stored twice.";
    throw Object.assign(new Error(`${message} ${advice}`), { title: "Not confirmed" });
  });
}

/** The list from which a known member is picked. */
function picker(form, name) {
  const { who, search, member } = form.elements;
  const newest = newestOnly();
  const offer = noticed(form, async () => {
    const found = await newest(call("GET", "subjects", { query: { search: search.value, limit: OFFERED_MEMBERS } }));
    if (!found) return;
    const option = (each) => new Option(`${each.name}${each.samples ? "" : " (no image yet)"}`, each.name, false, each.name === search.value);
    member.replaceChildren(...found.subjects.map(option));
  });
  function arrange() {
    for (const set of form.querySelectorAll("[data-who]")) set.hidden = set.disabled = set.dataset.who !== who.value;
    if (who.value === "known") offer();
  }
  for (const radio of who) radio.onchange = arrange;
  search.oninput = offer;
  if (name) [who.value, search.value] = ["known", name];
  arrange();
  return arrange;
}

export function enrol(page, context) {
  const form = page.querySelector("form");
  const arrange = picker(form, context.name);

  async function submit(image) {
    const { who, search, member, ...asked } = fields(form);
    if (who === "known") {
      const text = `Whoever has this hand will get in as ${member}. Make sure that it is them.`;
      const agreed = asked.replace
        ? confirmed(`Replace the images of ${member}?`, `${text} Their earlier images of this kind are erased, those of a further hand too.`, "Replace")
        : confirmed(`Add this hand to ${member}?`, text, "Add", { danger: false });
      if (!(await agreed)) return null;
    }
    const { subject, qualities, left_out, replaced } = await enrolled({ subject: member, ...asked, image, new: String(who === "new") }).catch((error) => {
      if (error.code === "name_taken") error.message += ' If this is that very person, choose "Already a member".';
      throw error;
    });
    for (const option of form.elements.trait.options) option.defaultSelected = option.selected;
    form.reset();
    arrange();
    return banner(
      "yes",
      "Enrolled",
      qualities.length ? `${counted(qualities.length, "image")} kept for ${subject}.` : `${subject} is enrolled with this hand.`,
      replaced && `Replaced ${counted(replaced, "earlier image")}.`,
      ...left_out.map((each) => `Left out ${each.image}: ${each.code === "mismatch" ? "It seems to show another hand." : explained(each.code, each.message)}`),
    );
  }
  desk(page, context, { enrolling: true, failure: "Not enrolled", submit });
}
