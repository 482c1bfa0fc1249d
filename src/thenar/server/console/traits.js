// The gallery's kinds of image: choosing one, and what staff must know of each.

import { banner } from "./dom.js";
import { TRAITS } from "./words.js";

/** What staff must know of a gallery that has raised its own thresholds. */
export function raisedThresholds(raised) {
  return Object.entries(raised).map(([trait, factor]) =>
    banner(
      "warn",
      `Checks are stricter: ${TRAITS[trait] ?? trait}`,
      `Different members look more alike than they should, so a match now needs ${factor} times the usual score.`,
      "Members may need more tries. Clean the sensor, and ask whoever runs the service to calibrate it.",
    ),
  );
}

/** Offer the traits that the gallery holds, or every trait, starting on the one last used. */
export function offerTraits(select, held, everyTrait = false) {
  const offered = everyTrait || !held.length ? Object.keys(TRAITS) : held;
  const last = localStorage.getItem("trait");
  const first = held.includes(last) ? last : (held[0] ?? offered[0]);
  select.append(...offered.map((trait) => new Option(TRAITS[trait] ?? trait, trait, trait === first, trait === first)));
  select.addEventListener("change", () => localStorage.setItem("trait", select.value));
}
