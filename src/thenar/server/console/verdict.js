// A decision on screen, at the desk and at the door.

import { banner } from "./dom.js";

const REJECTIONS = {
  expired: ["Membership has ended", "Please ask at the desk."],
  not_allowed: ["No entry here now", "Please ask at the desk."],
  locked: ["Locked for now", "Too many failed tries. Wait, or ask at the desk."],
  replay: ["This image was used before", "Show the hand afresh."],
  not_live: ["No living hand was seen", "Try again, and move your fingers."],
  no_match: ["Not recognised", "Try again, or ask at the desk."],
};

/** A decision in words for the person who showed their hand. `more` is for staff. */
export function verdict({ accepted, reason, door }, greeting, name, ...more) {
  if (door === "failed") return banner("warn", "The door did not answer", `${name} was recognised.`, ...more);
  if (accepted) return banner("yes", greeting, name, ...more);
  return banner("no", ...(REJECTIONS[reason] ?? REJECTIONS.no_match), ...more);
}
