// The service's codes and messages, as staff would say them.

export const TRAITS = {
  hand: "Hand, photo or scan",
  vein: "Hand veins, near-infrared",
  foot: "Foot, scan",
  finger: "Fingerprint",
  "palm-crop": "Palm, already cut out",
  "vein-crop": "Veins, already cut out",
};

export const OUTCOMES = {
  accepted: ["Accepted", "yes"],
  no_match: ["No match", "no"],
  not_allowed: ["Not allowed", "no"],
  expired: ["Expired", "warn"],
  locked: ["Locked", "warn"],
  slowed: ["Slowed", "warn"],
  unusable: ["Unusable image", "warn"],
  replay: ["Copied image", "no"],
  not_live: ["No live hand", "no"],
  failed: ["Door did not open", "warn"],
  damaged: ["Damaged record", "warn"],
  no_references: ["No usable sample", "warn"],
  unusable_sample: ["Unusable sample", "warn"],
  done: ["Done"],
};

export const DETAILS = {
  suspended: "Suspended",
  not_yet_valid: "Before the first valid day",
  wrong_group: "In none of the door's groups",
  outside_hours: "Outside the door's hours",
  traits_disagree: "The images show two different members",
  near_miss: "Probably them, but not alike enough",
  replaced_all: "In place of all earlier images",
};

export const FIELDS = {
  groups: "Groups",
  valid_from: "First valid day",
  valid_until: "Last valid day",
  card: "Card number",
  suspended: "Suspended",
  consent: "Consent",
};

const ADVICE = {
  duplicate: "Look that member up: you can correct their name, or remove them and enrol again.",
  name_taken: "Choose a name that nobody has.",
  mismatch: 'Check that it is the right member. If so, tick "Replace their images" for the hand that they enrolled, or "A further hand" for another.',
  images_differ: "Use images of one hand. Their other hand can be added afterwards.",
  unknown_subject: "Check the spelling under Members.",
};
/** These messages are written for programmers from end to end. */
const REWORDED = {
  bad_request: "Something in the form is missing or too long. Check it and try again.",
  missing_extra: "This kind of file cannot be read here. Save it as PNG or JPEG.",
};
const FLAG = / \(--[^)]*\)/g;
const COMMAND = /\(--|`thenar |pip install/;

/** A message with what to do in the console, in place of what to type at a command line. */
export function explained(code, message) {
  if (code in REWORDED) return REWORDED[code];
  const sentences = (code in ADVICE ? message : message.replace(FLAG, "")).split(/(?<=\.) /);
  const plain = sentences.filter((sentence) => !COMMAND.test(sentence));
  const advice = ADVICE[code] ?? (plain.length < sentences.length ? "Ask whoever runs the service." : "");
  return [...plain, advice].join(" ").trim();
}

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const GROUP_SEPARATOR = /[,;|]/;
export const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);
