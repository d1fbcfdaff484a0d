// The findings beside the film, with the controls that correct them.

import { outputAddress } from "./api.js";
import { html } from "./dom.js";
import { deviceKey, landmarkKey } from "./overlay.js";

/** `tools` holds the server's `choices`, the `editor`, and `save`, which takes an edit. */
export function panelOf(film, tools) {
  const canEdit = Boolean(tools.editor.viewport.picture);
  const blocksVerdicts = film.spacing_problem || film.is_unfit;
  const order = blocksVerdicts ? [filmFacts, devices, landmarks] : [devices, landmarks, filmFacts];
  const editing = canEdit ? order.map((part) => part(film, tools)) : [];
  return [heading(film), verdicts(film), changes(film), ...editing, outputs(film)].filter(Boolean);
}

const section = (id, title, ...children) => html("section", { id }, html("h3", {}, title), ...children);
const quiet = (text) => text && html("p", { class: "quiet" }, text);
const swatch = (colour, number) => html("span", { class: "swatch", style: { background: colour } }, number);
const button = (text, label, onclick) => html("button", { type: "button", "aria-label": label, title: label, onclick }, text);

function menu(label, options, chosen, choose) {
  const entries = options.map(({ name, title }) => html("option", { value: name, selected: name === chosen }, title));
  const prompt = !options.some(({ name }) => name === chosen) && html("option", { value: "", hidden: true }, `${label}…`);
  const onchange = ({ target }) => {
    const option = options.find(({ name }) => name === target.value);
    if (prompt) target.value = "";
    target.blur(); // so that the arrow keys move through the list again
    choose(option);
  };
  return html("select", { "aria-label": label, onchange }, prompt, entries);
}

function item(key, editor, classes, ...children) {
  const selected = editor.viewport.marks.selected === key ? "selected" : "";
  const onmouseenter = () => editor.viewport.setMarks({ hovered: key });
  const onmouseleave = () => editor.viewport.setMarks({ hovered: null });
  return html("div", { class: `item ${classes} ${selected}`, "data-key": key, onmouseenter, onmouseleave }, ...children);
}

function heading(film) {
  const status = film.status && html("p", { id: "status", class: `status ${film.status}` }, `Reviewed: ${film.status}`);
  return html("section", {}, html("h2", { title: film.source }, film.name), film.about.map(quiet), status);
}

function verdicts(film) {
  const cards = film.verdicts.map((verdict) =>
    html(
      "div",
      { class: "verdict", "data-urgency": verdict.urgency },
      html("p", { class: "headline" }, verdict.headline),
      verdict.sentences.map((sentence) => html("p", {}, sentence)),
      quiet(verdict.model_said && `The model said: ${verdict.model_said}`),
    ),
  );
  return section("verdicts", "Verdicts", cards, film.warnings.map(quiet));
}

function changes(film) {
  if (!film.previous) return null;
  const lines = film.changes.map((change) => html("p", { class: "change" }, change));
  return section("changes", "Since the previous film", lines.length ? lines : quiet("No change was found."));
}

function devices(film, { choices, editor, save }) {
  const rows = film.devices.map((device) => {
    const { id } = device;
    return item(
      deviceKey(device),
      editor,
      "device",
      swatch(device.colour, device.number),
      menu("Type", choices.types, device.type, (type) => save({ action: "set_type", id, type: type.name })),
      menu("End", choices.ends, device.end, (end) => save({ action: "set_end", id, end: end.name })),
      button("✕", `Delete ${device.title}`, () => save({ action: "delete_device", id })),
    );
  });
  const draw = menu("Draw a line", choices.types, null, (type) => editor.drawLine(type));
  const noTube = button("No ETT", "There is no endotracheal tube", () => save({ action: "no_tube" }));
  return section("devices", "Tubes and lines", rows, html("div", { class: "buttons" }, draw, noTube));
}

function landmarks(film, { choices, editor, save }) {
  const rows = film.landmarks.map((landmark) =>
    item(
      landmarkKey(landmark),
      editor,
      "landmark",
      swatch(landmark.colour),
      landmark.title,
      landmark.by_reviewer && html("span", { class: "status corrected", title: "Placed by a reviewer" }, "✎"),
      button("✕", `Remove ${landmark.title}`, () => save({ action: "remove_landmark", name: landmark.name })),
    ),
  );
  const place = menu("Place a landmark", choices.landmarks, null, (landmark) => editor.placeLandmark(landmark));
  return section("landmarks", "Landmarks", html("div", { class: "chips" }, rows), place);
}

function filmFacts(film, { save }) {
  const { spacing } = film;
  const isSquare = spacing?.row_mm === spacing?.col_mm;
  const millimetres = (mm) => mm && Number(mm.toPrecision(4));
  const spacingForm = numberForm(
    "Spacing, mm",
    [
      { label: "Between rows", placeholder: "rows", value: millimetres(spacing?.row_mm), required: true },
      { label: "Between columns", placeholder: "same", value: !isSquare && millimetres(spacing.col_mm) },
    ],
    ([row_mm, col_mm]) => save({ action: "set_spacing", row_mm, col_mm: col_mm ?? row_mm }),
  );
  const ageForm = numberForm("Age, years", [{ label: "Age in years", value: film.given_age_years, required: true }], ([years]) =>
    save({ action: "set_age", years }),
  );
  const fitness = film.is_unfit ? "It is an upright frontal chest" : "Not an upright frontal chest";
  const overrule = button(fitness, fitness, () => save({ action: "set_fit", fit: film.is_unfit }));
  return section("film", "Film", quiet(film.spacing_problem), spacingForm, ageForm, overrule);
}

function numberForm(title, fields, submit) {
  const inputs = fields.map(({ label, ...attributes }) =>
    html("input", { type: "number", step: "any", min: 0, "aria-label": label, title: label, ...attributes }),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    document.activeElement.blur();
    submit(inputs.map((input) => (input.value === "" ? null : input.valueAsNumber)));
  };
  const name = html("span", { class: "field" }, title);
  return html("form", { class: "item", "aria-label": title, onsubmit }, name, inputs, html("button", {}, "Set"));
}

function outputs(film) {
  const links = film.outputs.map((kind) => html("a", { href: outputAddress(film.id, kind), download: "" }, kind.replace("_", " ")));
  return links.length && section("outputs", "Outputs", html("p", { class: "links" }, links));
}
