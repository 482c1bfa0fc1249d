// What the pages that take a hand at the desk share.

import { Capture } from "./capture.js";
import { banner, onSubmit, reveal } from "./dom.js";
import { offerTraits } from "./traits.js";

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
