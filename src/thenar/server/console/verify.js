// The page that checks a hand at the desk.

import { call } from "./api.js";
import { desk } from "./desk.js";
import { fields } from "./dom.js";
import { verdict } from "./verdict.js";
import { DETAILS } from "./words.js";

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
