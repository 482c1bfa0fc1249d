// Door mode: wait for a steady hand, decide once, then wait for that hand to go.

import { call } from "./api.js";
import { Camera, pause } from "./camera.js";
import { verdict } from "./desk.js";
import { banner, noticed, offerTraits, onSubmit } from "./dom.js";

const UNUSABLE = 422;
const GLANCE_MS = 100;
const STEADY_GLANCES = 5;
const LOOK_AGAIN_MS = 1500;
const RESULT_MS = 2500;
/** A cell has changed when its grey level moves this far, out of 255. */
const CHANGED_LEVELS = 16;
/** Shares of changed cells: below the first the scene is still, above the second it is a new scene. */
const STILL_SHARE = 0.02;
const NEW_SCENE_SHARE = 0.1;
/** Refusals that mean nobody is there, so that there is nobody to advise. */
const EMPTY_VIEW = ["no_hand", "no_foot", "no_ridges", "featureless", "noise", "not_skin", "too_dark"];

function change(before, after) {
  return after.filter((level, index) => Math.abs(level - before[index]) > CHANGED_LEVELS).length / after.length;
}

class Door {
  #camera;
  #trait;
  #output;
  #open;

  constructor(camera, trait, output, open) {
    this.#camera = camera;
    this.#trait = trait;
    this.#output = output;
    this.#open = open;
  }

  async run() {
    this.#invite();
    while (this.#open()) {
      try {
        if (!this.#camera.on) await this.#camera.start();
        await this.#serveOne();
      } catch ({ status, message, retryAfter }) {
        this.#show(banner("warn", status === 429 ? "Please wait" : "One moment", message));
        await pause(Math.max(RESULT_MS, 1000 * (retryAfter ?? 0)));
        this.#invite();
      }
    }
  }

  async #serveOne() {
    const scene = await this.#steadyScene();
    if (!scene) return;
    const form = { image: await this.#camera.frame("image/jpeg"), trait: this.#trait };
    try {
      if (this.#open()) await this.#announce(await call("POST", "identify", { form }));
    } catch (refusal) {
      // An unusable image, such as an empty doorway, is neither logged nor counted as a failure.
      if (refusal.status !== UNUSABLE) throw refusal;
      this.#invite(EMPTY_VIEW.includes(refusal.code) ? undefined : refusal.message);
      await this.#newScene(scene);
    }
  }

  async #announce(decision) {
    this.#show(verdict(decision, "Welcome", decision.subject));
    // A hand that lingers must not be billed twice, or fail again and again. The watch starts while the
    // result shows, because the next person in a queue may have taken its place by the time that ends.
    const gone = this.#handGone();
    await pause(RESULT_MS);
    this.#show(banner("hand", "Take your hand away"));
    await gone;
    this.#invite();
  }

  async #handGone() {
    while (this.#watching()) {
      const scene = this.#camera.glance();
      const form = { image: await this.#camera.frame("image/jpeg"), trait: this.#trait };
      const seen = await call("POST", "preview", { form }).catch(() => null);
      if (seen && !seen.usable && seen.error !== "too_blurred") return;
      await pause(GLANCE_MS);
      await this.#newScene(scene);
    }
  }

  async #steadyScene() {
    let scene = this.#camera.glance();
    for (let still = 0; still < STEADY_GLANCES; still++) {
      await pause(GLANCE_MS);
      if (!this.#watching()) return null;
      const now = this.#camera.glance();
      if (change(scene, now) > STILL_SHARE) [scene, still] = [now, -1];
    }
    return scene;
  }

  /** Wait until the scene changes, or it is time to look again anyway. */
  async #newScene(scene) {
    for (let waited = 0; waited < LOOK_AGAIN_MS && this.#watching(); waited += GLANCE_MS) {
      if (change(scene, this.#camera.glance()) > NEW_SCENE_SHARE) return;
      await pause(GLANCE_MS);
    }
  }

  #watching() {
    return this.#open() && this.#camera.on;
  }

  #invite(advice = "Hold it open and still in front of the camera.") {
    this.#show(banner("hand", "Show your hand", advice));
  }

  #show(result) {
    // Screen readers speak every replacement, even of the same words.
    if (this.#open() && result.textContent !== this.#output.textContent) this.#output.replaceChildren(result);
  }
}

export function door(page, { me, leaving }) {
  const [form, dialog, screen] = ["form", "dialog", ".door-screen"].map((part) => page.querySelector(part));
  const camera = new Camera(page.querySelector("video"), page.querySelector(".camera-options"), leaving);
  offerTraits(form.elements.trait, me.traits);
  page.querySelector(".privileged").hidden = me.role === "terminal";
  page.querySelector(".leave").onclick = () => dialog.close();
  screen.onfullscreenchange = () => document.fullscreenElement || dialog.close();

  async function start() {
    await camera.start();
    let open = true;
    dialog.onclose = () => {
      open = false;
      camera.stop();
      if (document.fullscreenElement) document.exitFullscreen();
    };
    dialog.showModal();
    // The dialog fills the window even where the browser keeps its frame or lets the screen sleep.
    screen.requestFullscreen?.().catch(() => {});
    const awake = navigator.wakeLock?.request().catch(() => {});
    new Door(camera, form.elements.trait.value, page.querySelector(".verdict"), () => open && !leaving.aborted)
      .run()
      .then(async () => (await awake)?.release());
  }
  onSubmit(form, noticed(page, start));
}
