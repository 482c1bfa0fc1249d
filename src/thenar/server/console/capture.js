// The panel that gathers images from files or the camera, and shows what the service sees in each.

import { call } from "./api.js";
import { Camera, pause } from "./camera.js";
import { element, icon, shape, template } from "./dom.js";
import { explained } from "./words.js";

const UNUSABLE = 422;
const MOST_IMAGES = 10;
const LIVE_PAUSE_MS = 500;
const tone = (seen) => (seen.usable ? "yes" : "warn");

export class Capture {
  #shots = [];
  #selected;
  #part;
  #camera;
  #trait;
  #enrolling;
  #watching;
  #onChange;
  /** Whether the next image joins the others. Otherwise it replaces them: they may be someone else's. */
  #adding = false;

  constructor(root, { trait, enrolling, leaving, onChange }) {
    root.append(template("stage"));
    const part = (this.#part = (selector) => root.querySelector(selector));
    this.#trait = trait;
    this.#enrolling = enrolling;
    this.#onChange = onChange;
    this.#camera = new Camera(part("video"), part(".camera-options"), leaving);
    const input = part("input[type=file]");
    const choose = (adding) => {
      this.#adding = adding;
      input.click();
    };
    const watch = (adding) => {
      this.#adding = adding;
      if (!adding) this.#shots = [];
      this.#watch();
    };
    input.multiple = enrolling;
    input.onchange = () => {
      this.#take([...input.files]);
      input.value = "";
    };
    input.oncancel = () => { this.#adding = false; };
    root.ondragover = (event) => event.preventDefault();
    root.ondrop = (event) => {
      event.preventDefault();
      this.#take([...event.dataTransfer.files]);
    };
    part(".choose").onclick = () => choose(false);
    part(".another").onclick = () => (this.#shots.at(-1).image instanceof File ? choose(true) : watch(true));
    part(".toggle-camera").onclick = () => (this.#camera.on ? this.#select(this.#shots.at(-1)) : watch(false));
    part(".device").addEventListener("change", () => this.#watch());
    part(".snap").onclick = async () => this.#take([await this.#camera.frame()]);
    trait.addEventListener("change", () => this.#shots.forEach((shot) => { shot.examined = this.#examine(shot); }));
  }

  /** The images on show, less those that are marked as unusable. A running camera is stopped at its present frame. */
  async images() {
    if (this.#camera.on) this.#take([await this.#camera.frame()]);
    const shots = this.#shots;
    if (!shots.length) throw new Error("Choose a file or use the camera first.");
    await Promise.all(shots.map(({ examined }) => examined));
    if (shots !== this.#shots) throw new Error("The image has changed. Try again.");
    const good = shots.filter(({ seen }) => seen?.usable !== false);
    if (!good.length) throw new Error(shots.at(-1).seen.message);
    if (good.length > MOST_IMAGES) throw new Error(`Use at most ${MOST_IMAGES} images at a time.`);
    return good.map(({ image }) => image);
  }

  /** These images are not sent again. The last picture stays in view beside the result. */
  spend(images) {
    if (!this.#shots.some(({ image }) => images.includes(image))) return;
    this.#shots = [];
    this.#part(".advice").textContent = "Done. Ready for the next hand.";
    this.#drawShots();
  }

  #take(images) {
    if (!images.length) return;
    const shots = (this.#enrolling ? images : images.slice(-1)).map((image) => ({ image }));
    this.#shots = [...(this.#adding ? this.#shots : []), ...shots];
    for (const shot of shots) shot.examined = this.#examine(shot);
    this.#select(shots.at(-1));
  }

  async #examine(shot) {
    const trait = this.#trait.value;
    const seen = await this.#preview(shot.image);
    if (trait !== this.#trait.value) return;
    shot.seen = seen;
    if (shot === this.#selected) this.#show(seen);
    this.#drawShots();
  }

  #preview(image) {
    const form = { image, trait: this.#trait.value, enrolling: this.#enrolling };
    return call("POST", "preview", { form }).then(
      (seen) => ({ ...seen, message: seen.message && explained(seen.error, seen.message) }),
      ({ status, message }) => ({ message, usable: status === UNUSABLE ? false : undefined }),
    );
  }

  #select(shot) {
    this.#camera.stop();
    this.#onChange();
    if (shot) this.#adding = false;
    this.#selected = shot;
    this.#show(shot?.seen ?? { message: shot ? "Looking…" : "No image yet.", waiting: true });
    this.#drawShots();
  }

  async #watch() {
    const watching = (this.#watching = Symbol());
    const current = () => this.#camera.on && watching === this.#watching;
    this.#select();
    try {
      await this.#camera.start();
    } catch ({ message }) {
      return this.#show({ message });
    }
    this.#show({ message: "Looking…", waiting: true });
    while (current()) {
      const seen = await this.#preview(await this.#camera.frame("image/jpeg"));
      if (current()) this.#show(seen);
      await pause(LIVE_PAUSE_MS);
    }
    if (watching === this.#watching && !this.#selected) this.#select();
  }

  #show(seen) {
    const part = this.#part;
    const live = this.#camera.on;
    for (const selector of ["video", ".snap", ".camera-options"]) part(selector).hidden = !live;
    part(".toggle-camera").textContent = live ? "Stop camera" : "Use camera";
    part(".empty").hidden = live || Boolean(seen.picture);
    part(".stage img").hidden = live || !seen.picture;
    if (!live && seen.picture) part(".stage img").src = seen.picture;
    part(".outline").classList.toggle("mirrored", live);
    part(".outline").setAttribute("viewBox", `0 0 ${seen.width ?? 1} ${seen.height ?? 1}`);
    part(".outline").replaceChildren(...(seen.outlines ?? []).map((points) => shape("polygon", { points: points.join(" ") })));
    part(".quality").className = `quality ${seen.waiting ? "" : tone(seen)}`;
    part(".advice").textContent = seen.usable ? "Good image." : seen.message;
    part(".figure b").textContent = seen.quality ?? "–";
    part("meter").value = seen.quality ?? 0;
  }

  #drawShots() {
    const list = this.#part(".shots");
    this.#part(".another").hidden = !this.#enrolling || !this.#selected || !this.#shots.length || this.#shots.length >= MOST_IMAGES;
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    list.replaceChildren(...this.#shots.map((shot, index) => this.#thumbnail(shot, index + 1)));
    if (focused >= 0) (list.querySelectorAll("button")[focused] ?? this.#part(".choose")).focus();
  }

  #thumbnail(shot, number) {
    const { seen } = shot;
    const drop = () => {
      this.#shots = this.#shots.filter((other) => other !== shot);
      if (shot === this.#selected) this.#select(this.#shots.at(-1));
      this.#drawShots();
    };
    const show = { ariaLabel: `Image ${number}`, ariaPressed: shot === this.#selected, onclick: () => this.#select(shot) };
    return element(
      "li",
      { className: seen ? tone(seen) : "" },
      element("button", { className: "shot", ...show }, seen?.picture && element("img", { src: seen.picture, alt: "" })),
      element("button", { className: "drop", ariaLabel: `Discard image ${number}`, onclick: drop }, icon("no")),
    );
  }
}
