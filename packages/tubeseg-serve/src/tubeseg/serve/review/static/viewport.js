// One film on the screen: its zoom, pan and window, with the overlay above it.
// Points on the film are [row, col], from the first pixel's centre. Points on the screen are {x, y}.

import { html, svg } from "./dom.js";
import { overlayOf } from "./overlay.js";
import { clamp } from "./picture.js";

const MOST_ZOOM = 24;
const NARROWEST_WINDOW = 0.002;

export class Viewport extends EventTarget {
  film = null;
  picture = null;
  greyWindow = { level: 0.5, width: 1, inverted: false };
  marks = { visible: true, selected: null, hovered: null, dragged: null, sketch: null };

  #zoom = 1; // screen pixels per column of the film
  #centre = [0, 0];
  #isFitted = true;
  #scratch = document.createElement("canvas");
  #frame = null;

  constructor(element) {
    super();
    this.element = element;
    this.canvas = html("canvas");
    this.overlay = svg("svg");
    [this.caption, this.readout, this.notice] = ["caption", "readout", "notice"].map((name) => html("p", { class: name }));
    element.append(this.canvas, this.overlay, this.caption, this.readout, this.notice);
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#redraw())).observe(element);
  }

  /** Show no film, so that one patient's picture never stands beside another's findings. */
  clear(notice) {
    this.film = this.picture = null;
    this.notice.textContent = notice;
    this.caption.textContent = "";
    delete this.element.dataset.film;
    this.#draw();
  }

  show(film, picture) {
    this.film = film;
    this.picture = picture;
    this.notice.textContent = "";
    this.fit();
    this.autoWindow();
    this.#draw();
    this.element.dataset.film = film.name;
  }

  /** The same picture with new findings. */
  update(film) {
    this.film = film;
    this.#draw();
  }

  setMarks(changes) {
    Object.assign(this.marks, changes);
    this.#drawOverlay();
  }

  setWindow(changes) {
    const { level, width, inverted } = { ...this.greyWindow, ...changes };
    this.greyWindow = { level: clamp(level, 0, 1), width: clamp(width, NARROWEST_WINDOW, 1.5), inverted };
    this.dispatchEvent(new Event("window"));
    this.#redraw();
  }

  autoWindow() {
    if (this.picture) this.setWindow(this.picture.windowFor(this.#boxInView()));
  }

  fit() {
    this.#isFitted = true;
    if (!this.picture) return;
    this.#centre = [(this.picture.rows - 1) / 2, (this.picture.cols - 1) / 2];
    this.#zoom = this.#fittingZoom();
    this.#redraw();
  }

  actualSize() {
    this.zoomBy(1 / devicePixelRatio / this.#zoom);
  }

  /** Zoom, keeping the film's point at `about` where it is. */
  zoomBy(factor, about = this.#middle()) {
    if (!this.picture) return;
    const held = this.toFilm(about);
    const leastZoom = Math.min(this.#fittingZoom() / 2, 1 / devicePixelRatio);
    this.#zoom = clamp(this.#zoom * factor, leastZoom, MOST_ZOOM);
    const moved = this.toScreen(held);
    this.panBy(about.x - moved.x, about.y - moved.y);
  }

  panBy(x, y) {
    if (!this.picture) return;
    const middle = this.#middle();
    this.#centre = this.withinFilm(this.toFilm({ x: middle.x - x, y: middle.y - y }));
    this.#isFitted = false;
    this.#redraw();
  }

  toScreen([row, col]) {
    const middle = this.#middle();
    return {
      x: middle.x + (col - this.#centre[1]) * this.#zoom,
      y: middle.y + (row - this.#centre[0]) * this.#zoom * this.#aspect(),
    };
  }

  toFilm({ x, y }) {
    const middle = this.#middle();
    return [this.#centre[0] + (y - middle.y) / this.#zoom / this.#aspect(), this.#centre[1] + (x - middle.x) / this.#zoom];
  }

  withinFilm([row, col]) {
    return [clamp(row, 0, this.picture.rows - 1), clamp(col, 0, this.picture.cols - 1)];
  }

  /** Where on this viewport a pointer event happened. */
  pointerAt(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** A pixel's height over its width, so that the anatomy keeps its shape. */
  #aspect() {
    const spacing = this.film?.spacing;
    return spacing ? clamp(spacing.row_mm / spacing.col_mm, 0.5, 2) : 1;
  }

  #middle() {
    return { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 };
  }

  #fittingZoom() {
    const { clientWidth, clientHeight } = this.element;
    return Math.min(clientWidth / this.picture.cols, clientHeight / this.picture.rows / this.#aspect()) || 1;
  }

  #boxInView() {
    const [top, left] = this.toFilm({ x: 0, y: 0 });
    const [bottom, right] = this.toFilm({ x: this.element.clientWidth, y: this.element.clientHeight });
    return { top, left, bottom, right };
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#draw();
    });
  }

  #draw() {
    this.canvas.width = Math.round(this.element.clientWidth * devicePixelRatio); // which also clears it
    this.canvas.height = Math.round(this.element.clientHeight * devicePixelRatio);
    this.readout.textContent = this.picture ? this.#readout() : "";
    if (this.picture) this.#drawPicture();
    this.#drawOverlay();
  }

  #drawPicture() {
    const part = this.picture.render(this.#boxInView(), this.#zoom * devicePixelRatio, this.greyWindow);
    if (!part) return;
    const { width, height } = part.image;
    Object.assign(this.#scratch, { width, height });
    this.#scratch.getContext("2d").putImageData(part.image, 0, 0);

    const corner = this.toScreen([part.top - 0.5, part.left - 0.5]);
    const scale = part.step * this.#zoom;
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = "high";
    context.drawImage(this.#scratch, corner.x, corner.y, width * scale, height * scale * this.#aspect());
  }

  #drawOverlay() {
    const isShown = this.picture && this.marks.visible;
    const marks = isShown ? [overlayOf(this.film, this.marks, (point) => this.toScreen(point))] : [];
    this.overlay.replaceChildren(...marks);
  }

  #readout() {
    const percent = (share) => `${Math.round(100 * share)}%`;
    const { level, width } = this.greyWindow;
    const size = `${this.picture.cols} × ${this.picture.rows}`;
    return `${size} · zoom ${percent(this.#zoom * devicePixelRatio)} · level ${percent(level)} · window ${percent(width)}`;
  }
}
