// Joins the worklist, the viewer and the keys, and watches for films that arrive.

import { getChoices, getLabels, getStatus } from "./api.js";
import { byId, html } from "./dom.js";
import { addShortcuts } from "./keys.js";
import { OpenFilm } from "./open-film.js";
import { Viewer } from "./viewer.js";
import { Worklist } from "./worklist.js";

const POLL_MS = 1500;
const POLL_WHILE_READING_MS = 400;

const viewer = new Viewer(await getChoices());
const worklist = new Worklist(open);
const { editor } = viewer;
let lastEdited = null;
let seen = {};

function open(id) {
  if (!id || id === worklist.selected) return;
  worklist.select(id);
  history.replaceState(null, "", `#${encodeURIComponent(id)}`);
  viewer.open(id);
}

/** Accept the film, and go on to the next one that is listed. */
async function accept() {
  const id = worklist.selected;
  const isSaved = await viewer.save({ action: "accept" });
  if (isSaved && id === worklist.selected) open(worklist.neighbour(1));
}

async function downloadLabels() {
  const href = URL.createObjectURL(await getLabels());
  html("a", { href, download: "labels.jsonl" }).click();
}

async function catchUp() {
  const status = await getStatus();
  const films = `${status.films.toLocaleString("en")} film${status.films === 1 ? "" : "s"}`;
  const progress = status.is_reading ? "so far, reading more…" : `· ${status.accepted.toLocaleString("en")} accepted`;
  byId("count").textContent = status.problem ?? `${films} ${progress}`;

  const before = seen;
  seen = status;
  if (status.arrivals !== before.arrivals) await worklist.reorder(lastEdited === worklist.selected ? lastEdited : null);
  else if (status.edits !== before.edits) await worklist.refreshRows();
  if (!worklist.selected && !status.is_reading) open(worklist.ids[0]);
  if (!worklist.selected) viewer.current.clear(status.is_reading ? "Reading the results…" : "No film yet.");
}

async function poll() {
  try {
    await catchUp();
    await viewer.refresh();
  } catch (error) {
    byId("count").textContent = error.message;
  }
  setTimeout(poll, seen.is_reading ? POLL_WHILE_READING_MS : POLL_MS);
}

viewer.addEventListener("edit", ({ detail: id }) => {
  lastEdited = id;
  catchUp().catch(() => {}); // the viewer has already said so if the server is away
});
byId("accept").onclick = accept;
byId("labels").onclick = downloadLabels;
for (const action of ["undo", "redo", "revert"]) byId(action).onclick = () => viewer.save({ action });
addEventListener("beforeunload", (event) => OpenFilm.unsaved && event.preventDefault());

const press = (id) => (event) => event.repeat || byId(id).click(); // a key that is held must not accept film after film
addShortcuts([
  [["ArrowDown", "j"], "Next film", () => open(worklist.neighbour(1))],
  [["ArrowUp", "k"], "Film above", () => open(worklist.neighbour(-1))],
  [["a"], "Accept, and go to the next film", press("accept")],
  [["Ctrl+z"], "Undo", press("undo")],
  [["Ctrl+Shift+z", "Ctrl+y"], "Redo", press("redo")],
  [["Delete", "Backspace"], "Delete the selected landmark or line", () => editor.remove()],
  [["Enter"], "Finish the line", () => editor.finishLine()],
  [["Escape"], "Cancel", () => editor.cancel()],
  [["o"], "Overlay on or off", press("overlay")],
  [["i"], "Invert", press("invert")],
  [["w"], "Set the window from the part in view", press("auto-window")],
  [["+", "="], "Zoom in", press("zoom-in")],
  [["-"], "Zoom out", press("zoom-out")],
  [["f"], "Fit the film", press("fit")],
  [["1"], "Actual pixels", press("actual-size")],
  [["p"], "The patient's previous film", press("compare")],
  [["/"], "Search", () => byId("search").focus()],
  [["?"], "This list", press("help")],
]);

open(decodeURIComponent(location.hash.slice(1)));
poll();
