// What the front desk's pages share, and the page that checks a hand.

import { call } from "./api.js";
import { Capture } from "./capture.js";
import { banner, fields, offerTraits, onSubmit, reveal } from "./dom.js";
import { DETAILS } from "./words.js";

const REJECTIONS = {
  expired: ["Membership has ended", "Please ask at the desk."],
  not_allowed: ["No entry here now", "Please ask at the desk."],
  locked: ["Locked for now", "Too many failed tries. Wait, or ask at the desk."],
  replay: ["This image was used before", "Show the hand afresh."],
  not_live: ["No living hand was seen", "Try again, and move your fingers."],
  no_match: ["Not recognised", "Try again, or ask at the desk."],
};

/** `submit` takes the images, and gives the result to show, or nothing if it was called off. */
export function desk(page, { me, leaving }, { enrolling, failure, submit }) {
  const form = page.querySelector("form");
  const result = page.querySelector(".result");
  offerTraits(form.elements.trait, me.traits, enrolling);
  // One person's result must not stand beside the next person's hand or name.
  let changes = 0;
  const onChange = () => {
    changes += 1;
    result.replaceChildren();
  };
  const capture = new Capture(page.querySelector(".capture"), { trait: form.elements.trait, enrolling, leaving, onChange });
  form.addEventListener("input", onChange);
  onSubmit(form, async () => {
    result.replaceChildren();
    try {
      const images = await capture.images();
      const before = changes;
      const outcome = await submit(images);
      if (!outcome) return;
      capture.spend(images);
      // An enrolment is told all the same: it has happened, and names who it was.
      if (before === changes || enrolling) reveal(result, outcome);
    } catch (error) {
      reveal(result, banner("warn", error.title ?? failure, error.message));
    }
  });
}

export function verify(page, context) {
  const form = page.querySelector("form");
  async function submit(image) {
    const { subject: typed, trait } = fields(form);
    const subject = typed.trim();
    // The decision itself never tells an unknown name from a wrong hand.
    if (subject && context.me.role !== "terminal") await call("GET", `subjects/${encodeURIComponent(subject)}`);
    const decision = await call("POST", subject ? "verify" : "identify", { form: { subject, trait, image } });
    // Or the next people's hands would count against this name, and lock it.
    if (form.elements.subject.value === typed) form.elements.subject.value = "";
    const score = decision.score ?? decision.candidates?.[0]?.score;
    const known = score !== undefined && decision.reason !== "locked";
    const figures = known && `Score ${score.toFixed(1)}; ${decision.threshold.toFixed(1)} is needed.`;
    const claim = subject && !decision.accepted && `Checked as ${subject}.`;
    return verdict(decision, "Accepted", decision.subject ?? subject, claim, DETAILS[decision.detail], figures);
  }
  desk(page, context, { enrolling: false, failure: "Not checked", submit });
}

/** A decision in words for the person who showed their hand. `more` is for staff. */
export function verdict({ accepted, reason, door }, greeting, name, ...more) {
  if (door === "failed") return banner("warn", "The door did not answer", `${name} was recognised.`, ...more);
  if (accepted) return banner("yes", greeting, name, ...more);
  return banner("no", ...(REJECTIONS[reason] ?? REJECTIONS.no_match), ...more);
}
