// The controls above the film, which change only how it is shown.

import { byId } from "./dom.js";

const ZOOM_STEP = 1.4;

export const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";

/** Window and zoom buttons act on the current film. Invert, overlay and fit act on the previous one too. */
export function addToolbar(current, previous, onCompare) {
  const both = (change) => [current, previous].forEach(change);

  byId("zoom-in").onclick = () => current.zoomBy(ZOOM_STEP);
  byId("zoom-out").onclick = () => current.zoomBy(1 / ZOOM_STEP);
  byId("actual-size").onclick = () => current.actualSize();
  byId("fit").onclick = () => both((viewport) => viewport.fit());
  byId("auto-window").onclick = () => both((viewport) => viewport.autoWindow());
  byId("help").onclick = () => byId("help-dialog").showModal();

  addToggle("invert", (inverted) => both((viewport) => viewport.setWindow({ inverted })));
  addToggle("overlay", (visible) => both((viewport) => viewport.setMarks({ visible })));
  addToggle("compare", onCompare);

  for (const name of ["level", "width"]) {
    byId(name).oninput = () => current.setWindow({ [name]: byId(name).valueAsNumber });
    current.addEventListener("window", () => (byId(name).value = current.greyWindow[name]));
  }
}

function addToggle(id, onChange) {
  byId(id).onclick = () => {
    byId(id).setAttribute("aria-pressed", String(!isOn(id)));
    onChange(isOn(id));
  };
}
