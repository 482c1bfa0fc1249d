// Door mode. The service runs the loop: this sends it frames, and shows what it says.

import { call } from "./api.js";
import { Camera, pause } from "./camera.js";
import { banner, noticed, onSubmit } from "./dom.js";
import { offerTraits } from "./traits.js";
import { verdict } from "./verdict.js";

const IDLE_MS = 150;
const RETRY_MS = 1000;
const RESULT_MS = 2500;
const LONGEST_SIDE = 1280;

/** The door that this tab runs. It outlasts a reload, so the service knows the visit and nobody need press Start. */
const running = {
  get door() { return JSON.parse(sessionStorage.getItem("door")); },
  start(trait) { sessionStorage.setItem("door", JSON.stringify({ trait, screen: crypto.randomUUID() })); },
  end() { sessionStorage.removeItem("door"); },
};

function announcement(decision) {
  if (decision.reason === "not_live") return banner("no", "Please move your fingers", "Spread them and close them again.");
  return verdict(decision, "Welcome", decision.subject);
}

async function watch(camera, door, output, open) {
  function show(result) {
    // Screen readers speak every replacement, even of the same words.
    if (open() && result.textContent !== output.textContent) output.replaceChildren(result);
  }
  let [announced, until] = [null, 0];
  while (open()) {
    try {
      if (!camera.on) await camera.start();
      const image = await camera.frame("image/jpeg", LONGEST_SIDE);
      if (!open()) break;
      const { prompt, message, decision } = await call("POST", "watch", { form: { ...door, image } });
      if (decision && JSON.stringify(decision) !== announced) {
        show(announcement(decision));
        until = performance.now() + RESULT_MS;
      } else if (performance.now() > until || (!decision && prompt !== "show_hand")) {
        show(banner("hand", message));
      }
      announced = JSON.stringify(decision);
      if (prompt === "show_hand") await pause(IDLE_MS);
    } catch ({ status, message, retryAfter }) {
      show(banner("warn", status === 429 ? "Please wait" : "One moment", message));
      announced = null;
      await pause(Math.max(RETRY_MS, 1000 * (retryAfter ?? 0)));
    }
  }
}

export function door(page, { me, leaving }) {
  const [form, dialog, screen] = ["form", "dialog", ".door-screen"].map((part) => page.querySelector(part));
  const camera = new Camera(page.querySelector("video"), page.querySelector(".camera-options"), leaving);
  const { trait } = form.elements;
  offerTraits(trait, me.traits);
  // Not the one that the desk used last, which says nothing of this camera.
  trait.value = me.traits[0] ?? "hand";
  page.querySelector(".privileged").hidden = me.role === "terminal";
  page.querySelector(".leave").onclick = () => dialog.close();
  screen.onfullscreenchange = () => document.fullscreenElement || dialog.close();

  async function run() {
    let open = true;
    dialog.onclose = () => {
      open = false;
      running.end();
      camera.stop();
      if (document.fullscreenElement) document.exitFullscreen();
    };
    dialog.showModal();
    // The dialog fills the window even where the browser keeps its frame or lets the screen sleep.
    screen.requestFullscreen?.().catch(() => {});
    const awake = navigator.wakeLock?.request().catch(() => {});
    await watch(camera, running.door, page.querySelector(".verdict"), () => open && !leaving.aborted);
    (await awake)?.release();
  }
  onSubmit(
    form,
    noticed(page, async () => {
      await camera.start();
      running.start(trait.value);
      run();
    }),
  );
  if (running.door) run();
}
