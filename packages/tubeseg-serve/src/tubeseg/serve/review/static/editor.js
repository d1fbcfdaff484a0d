// The corrections that are made on the picture: dragging a marker, placing a landmark and drawing a line.

import { byId } from "./dom.js";
import { deviceKey, landmarkKey } from "./overlay.js";

const SAME_CLICK_PX = 4;

export class Editor extends EventTarget {
  #placing = null;

  /** `save` takes an edit, and resolves once the film on screen is the saved one. */
  constructor(viewport, save) {
    super();
    this.viewport = viewport;
    this.save = save;
  }

  get isBusy() {
    return Boolean(this.#placing || this.viewport.marks.sketch);
  }

  select(key) {
    this.viewport.setMarks({ selected: key });
    this.dispatchEvent(new Event("select"));
  }

  cancel() {
    this.#placing = null;
    this.viewport.setMarks({ sketch: null, dragged: null });
    this.#prompt("");
  }

  placeLandmark(landmark) {
    this.cancel();
    this.#placing = landmark.name;
    this.#prompt(`${landmark.title}: click where it is. Esc cancels.`);
  }

  drawLine(type) {
    this.cancel();
    this.viewport.setMarks({ sketch: { type: type.name, colour: type.colour, points: [] } });
    this.#prompt(`${type.title}: click along it, from its entry to its tip. Enter or a double click finishes.`);
  }

  click(point, key) {
    if (this.#placing) {
      this.save({ action: "place_landmark", name: this.#placing, point });
      this.cancel();
    } else if (this.viewport.marks.sketch) {
      this.#addToSketch(point);
    } else {
      this.select(key);
    }
  }

  finishLine() {
    const { sketch } = this.viewport.marks;
    if (!sketch || sketch.points.length < 2) return;
    this.save({ action: "draw_device", type: sketch.type, points: sketch.points });
    this.cancel();
  }

  /** Take back the last point of a line that is being drawn, or else delete what is selected. */
  remove() {
    const { sketch, selected } = this.viewport.marks;
    const { landmark, device } = this.#find(selected);
    if (sketch) this.viewport.setMarks({ sketch: { ...sketch, points: sketch.points.slice(0, -1) } });
    else if (landmark) this.save({ action: "remove_landmark", name: landmark.name });
    else if (device) this.save({ action: "delete_device", id: device.id });
  }

  /** The marker moves by as much as the pointer does, so it need not be grabbed at its centre. */
  startDrag(key) {
    if (this.isBusy) return null;
    const { viewport } = this;
    const { film } = viewport;
    const { landmark, device } = this.#find(key);
    let point = landmark?.point ?? device.centerline.at(-1);
    const edit = landmark ? { action: "place_landmark", name: landmark.name } : { action: "move_tip", id: device.id };

    const move = (x, y) => {
      if (viewport.film.id !== film.id) return;
      const at = viewport.toScreen(point);
      point = viewport.toFilm({ x: at.x + x, y: at.y + y });
      viewport.setMarks({ dragged: { key, point: viewport.withinFilm(point) } });
    };
    const drop = async () => {
      const { dragged } = viewport.marks;
      if (!dragged) return; // cancelled, or another film was opened meanwhile
      await this.save({ ...edit, point: dragged.point });
      if (viewport.marks.dragged === dragged) viewport.setMarks({ dragged: null });
    };
    return { move, drop };
  }

  #find(key) {
    const { film } = this.viewport;
    return {
      landmark: film?.landmarks.find((landmark) => landmarkKey(landmark) === key),
      device: film?.devices.find((device) => deviceKey(device) === key),
    };
  }

  #addToSketch(point) {
    const { sketch } = this.viewport.marks;
    const at = this.viewport.toScreen(point);
    const last = sketch.points.length && this.viewport.toScreen(sketch.points.at(-1));
    if (last && Math.hypot(at.x - last.x, at.y - last.y) < SAME_CLICK_PX) return;
    this.viewport.setMarks({ sketch: { ...sketch, points: [...sketch.points, point] } });
  }

  #prompt(text) {
    Object.assign(byId("hint"), { textContent: text, hidden: !text });
    this.viewport.element.classList.toggle("pointing", Boolean(text));
    if (text && !this.viewport.marks.visible) byId("overlay").click();
  }
}
