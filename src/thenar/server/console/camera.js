// The browser's camera. The preview is a mirror, as people expect; the frames that are sent never are.

import { element, template } from "./dom.js";

const CAUSES = {
  NotAllowedError: "The browser may not use the camera. Allow it in the site's settings.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera is in use by another program.",
};

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Camera {
  #video;
  #device;
  #mirrors;
  #opening;

  /** Shows itself in `video`, puts its settings in `options`, and stops when `leaving` is signalled. */
  constructor(video, options, leaving) {
    options.append(template("camera-options"));
    this.#video = video;
    this.#device = options.querySelector(".device");
    this.#mirrors = options.querySelector(".mirrors");
    this.#mirrors.checked = localStorage.getItem("mirrors") === "true";
    this.#mirrors.onchange = () => {
      localStorage.setItem("mirrors", this.#mirrors.checked);
      this.#orient();
    };
    this.#device.addEventListener("change", () => localStorage.setItem("camera", this.#device.value));
    leaving.addEventListener("abort", () => this.stop());
    this.#orient();
    this.#listDevices();
  }

  get on() {
    return this.#video.srcObject?.active ?? false;
  }

  async start() {
    if (!navigator.mediaDevices) throw new Error("Browsers offer the camera only over HTTPS or on localhost.");
    this.stop();
    const video = { deviceId: localStorage.getItem("camera") ?? undefined, width: { ideal: 1920 }, height: { ideal: 1080 } };
    const opening = (this.#opening = navigator.mediaDevices.getUserMedia({ video }));
    const stream = await opening.catch((error) => {
      throw new Error(CAUSES[error.name] ?? `The camera did not start: ${error.message}`);
    });
    // It may have been stopped while the browser was asking for permission.
    if (opening !== this.#opening) return stream.getTracks().forEach((track) => track.stop());
    this.#video.srcObject = stream;
    await this.#video.play();
    await this.#listDevices();
  }

  stop() {
    this.#opening = null;
    this.#video.srcObject?.getTracks().forEach((track) => track.stop());
    this.#video.srcObject = null;
  }

  /** The present frame, the right way round, and with no side longer than `longest`. */
  frame(type = "image/png", longest = Infinity) {
    const { videoWidth, videoHeight } = this.#video;
    const scale = Math.min(1, longest / Math.max(videoWidth, videoHeight));
    const canvas = element("canvas", { width: Math.round(scale * videoWidth), height: Math.round(scale * videoHeight) });
    const context = canvas.getContext("2d", { alpha: false });
    if (this.#mirrors.checked) context.setTransform(-1, 0, 0, 1, canvas.width, 0);
    context.imageSmoothingQuality = "high";
    context.drawImage(this.#video, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve, type, 0.95));
  }

  #orient() {
    this.#video.classList.toggle("mirrored", !this.#mirrors.checked);
  }

  async #listDevices() {
    const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
    const chosen = this.#video.srcObject?.getVideoTracks()[0].getSettings().deviceId ?? localStorage.getItem("camera");
    const cameras = devices.filter(({ kind }) => kind === "videoinput");
    this.#device.replaceChildren(
      ...cameras.map(({ label, deviceId }) => new Option(label || "Default", deviceId, false, deviceId === chosen)),
    );
  }
}
