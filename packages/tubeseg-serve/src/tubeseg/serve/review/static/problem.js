// The red bar under the film. It stays until it is clicked or an edit is saved, so that no failure is missed.

import { ServerError } from "./api.js";
import { byId } from "./dom.js";

export function showProblem(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

byId("problem").onclick = () => showProblem("");
addEventListener("unhandledrejection", (event) => {
  if (byId("problem").hidden) showProblem(event.reason.message);
  if (event.reason instanceof ServerError) event.preventDefault();
});
