// Opens a film with the patient's previous one, saves the reviewer's edits, and keeps the panel in step.

import { getFilm, getPixels } from "./api.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { addGestures } from "./gestures.js";
import { OpenFilm } from "./open-film.js";
import { panelOf } from "./panel.js";
import { Picture } from "./picture.js";
import { showProblem } from "./problem.js";
import { addToolbar, isOn } from "./toolbar.js";
import { Viewport } from "./viewport.js";

const SKIMMING_MS = 150;

export class Viewer extends EventTarget {
  current = new Viewport(byId("current"));
  previous = new Viewport(byId("previous"));
  editor = new Editor(this.current, (edit) => this.save(edit));

  #open = null;
  #wanted = null;

  constructor(choices) {
    super();
    this.choices = choices;
    addGestures(this.current, this.editor);
    addGestures(this.previous);
    addToolbar(this.current, this.previous, () => this.#showPrevious());
    this.editor.addEventListener("select", () => this.#drawPanel());
    this.#drawPanel();
  }

  get film() {
    return this.#open?.film;
  }

  async open(id) {
    const request = { time: performance.now() };
    const isSkimming = this.#wanted && request.time - this.#wanted.time < SKIMMING_MS;
    this.#wanted = request;
    this.#open = null;
    this.editor.cancel();
    this.current.clear("Loading…");
    this.previous.clear("");
    this.editor.select(null);
    byId("saved").textContent = "";

    // While an arrow key is held, only the film that it stops on is decoded.
    if (isSkimming) await new Promise((resolve) => setTimeout(resolve, SKIMMING_MS));
    if (request !== this.#wanted) return;
    const [film, pixels] = await Promise.allSettled([getFilm(id), getPixels(id)]);
    if (request !== this.#wanted) return;
    if (film.reason) return this.current.clear(film.reason.message);
    this.#open = new OpenFilm(film.value);
    this.#showPrevious();
    if (pixels.reason) this.current.clear(pixels.reason.message);
    else this.current.show(film.value, new Picture(pixels.value));
    this.#drawFindings();
  }

  /** Resolves to whether the edit was saved. Nothing can be edited or accepted before its picture is shown. */
  async save(edit) {
    const open = this.#open;
    if (!open || !this.current.picture) return false;
    byId("saved").textContent = "Saving…";
    let isSaved = true;
    try {
      await open.save(edit);
      showProblem("");
    } catch (error) {
      isSaved = false;
      showProblem(`Not saved, on ${open.film.name}. ${error.message}`);
    }
    if (open === this.#open) {
      byId("saved").textContent = isSaved ? "Saved" : "Not saved";
      this.#drawFindings();
    }
    this.dispatchEvent(new CustomEvent("edit", { detail: open.film.id }));
    return isSaved;
  }

  /** Take up what another tab or a rerun has done to this film. */
  async refresh() {
    const open = this.#open;
    if (!open || this.current.marks.dragged || this.editor.isBusy) return;
    const before = JSON.stringify(open.film);
    const hasChanged = await open.refresh();
    if (open !== this.#open || JSON.stringify(open.film) === before) return;
    if (hasChanged) showProblem(`${open.film.name} was changed elsewhere. You now see that version.`);
    this.#drawFindings();
    this.#showPrevious();
  }

  async #showPrevious() {
    const open = this.#open;
    const previous = open?.film.previous;
    byId("compare").disabled = !previous;
    this.previous.element.hidden = !previous || !isOn("compare");
    if (this.previous.element.hidden || this.previous.film?.id === previous.id) return;

    this.previous.clear("Loading…");
    try {
      const [film, pixels] = await Promise.all([getFilm(previous.id), getPixels(previous.id)]);
      if (open !== this.#open) return;
      this.previous.show(film, new Picture(pixels));
      this.previous.caption.textContent = `${previous.caption}: ${film.name}`;
    } catch (error) {
      if (open === this.#open) this.previous.clear(error.message);
    }
  }

  #drawFindings() {
    if (this.current.picture) this.current.update(this.film);
    this.current.caption.textContent = this.film.name;
    this.#drawPanel();
  }

  #drawPanel() {
    const { film, choices, editor } = this;
    byId("panel").replaceChildren(...(film ? panelOf(film, { choices, editor, save: (edit) => this.save(edit) }) : []));
    const editable = this.current.picture && film;
    byId("accept").disabled = !editable || film.status === "accepted";
    byId("undo").disabled = !editable || !film.can_undo;
    byId("redo").disabled = !editable || !film.can_redo;
    byId("revert").disabled = !editable || !film.status;
  }
}
