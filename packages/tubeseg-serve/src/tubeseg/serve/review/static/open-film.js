// The film that is being reviewed. Its edits are saved one at a time, each naming the revision that it changes.

import { getFilm, postEdit } from "./api.js";

const CONFLICT = 409;

export class OpenFilm {
  /** How many edits, of any film, the server has not answered yet. */
  static unsaved = 0;

  #queue = Promise.resolve();
  #failures = 0;

  constructor(film) {
    this.film = film;
  }

  /** Resolves once `film` is the saved film. If it rejects, the edits that waited behind it are dropped too. */
  save(edit) {
    const failuresBefore = this.#failures;
    OpenFilm.unsaved++;
    return this.#inTurn(async () => {
      try {
        if (this.#failures > failuresBefore) throw new Error("An edit before it failed, so check this film again.");
        this.film = await postEdit(this.film.id, this.film.revision, edit);
      } catch (error) {
        this.#failures++;
        if (error.status === CONFLICT) this.film = await getFilm(this.film.id);
        throw error;
      } finally {
        OpenFilm.unsaved--;
      }
    });
  }

  /** Read the film again, and say whether something else has changed it. */
  refresh() {
    return this.#inTurn(async () => {
      const film = await getFilm(this.film.id);
      if (OpenFilm.unsaved) return false; // an edit of the old revision is waiting, and must meet the conflict
      const hasChanged = film.revision !== this.film.revision;
      this.film = film;
      return hasChanged;
    });
  }

  #inTurn(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }
}
