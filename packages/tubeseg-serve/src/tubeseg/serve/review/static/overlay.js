// Draws a film's lines, landmarks and rulers. Markers are open in the middle, and keep their size at any zoom.

import { svg } from "./dom.js";

const LABEL_HEIGHT_PX = 15;
const LABEL_WIDTH_PX = 130;
const RULER_OFFSET_PX = 34;
const CROSSHAIR = "M-13 0h8M5 0h8M0 -13v8M0 5v8";

/**
 * `marks.selected` and `.hovered` are keys of a landmark or line, `.dragged` is a {key, point} not
 * saved yet, and `.sketch` is the {colour, points} of a line that is being drawn.
 */
export function overlayOf(film, marks, toScreen) {
  const where = (key, point) => toScreen(marks.dragged?.key === key ? marks.dragged.point : point);
  const labels = new Labels();
  const handles = [];

  for (const landmark of film.landmarks) {
    const key = landmarkKey(landmark);
    const at = where(key, landmark.point);
    handles.push(handle(key, at, landmark.colour, marks, svg("path", { d: CROSSHAIR })));
    labels.add(landmark.title, at, landmark.colour);
  }
  for (const device of film.devices.filter((device) => !device.tip_is_landmark)) {
    const key = deviceKey(device);
    const at = where(key, device.centerline.at(-1));
    const isSeen = device.end === "tip";
    handles.unshift(handle(key, at, device.colour, marks, svg("circle", { r: 8, class: !isSeen && "dashed" })));
    labels.add(device.label, at, device.colour);
  }

  const traces = film.devices.map((device) => trace(device, marks, toScreen));
  const rulers = marks.dragged ? [] : film.rulers.map((measured) => ruler(measured, toScreen));
  const sketched = marks.sketch && sketch(marks.sketch, toScreen);
  return svg("g", {}, svg("g", { class: "marks" }, traces, rulers, sketched, handles), labels.elements);
}

export const landmarkKey = (landmark) => `landmark:${landmark.name}`;
export const deviceKey = (device) => `device:${device.id}`;

const isEmphasised = (key, marks) => key === marks.selected || key === marks.hovered;
const pointList = (points) => points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

function handle(key, { x, y }, colour, marks, shape) {
  const classes = isEmphasised(key, marks) ? "handle selected" : "handle";
  const attributes = { class: classes, "data-key": key, transform: `translate(${x} ${y})`, stroke: colour };
  return svg("g", attributes, shape, svg("circle", { class: "target", r: 9 }));
}

function trace(device, marks, toScreen) {
  const points = pointList(device.centerline.map(toScreen));
  const key = deviceKey(device);
  const classes = isEmphasised(key, marks) ? "trace selected" : "trace";
  const line = svg("polyline", { points, class: classes, stroke: device.colour });
  return svg("g", { "data-key": key }, line, svg("polyline", { points, class: "target" }));
}

/** A bracket to the left of two points, which spans the vertical gap between them. */
function ruler({ start, end, label }, toScreen) {
  const from = toScreen(start);
  const to = toScreen(end);
  const x = Math.min(from.x, to.x) - RULER_OFFSET_PX;
  const bracket = svg("path", { class: "ruler", d: `M${x + 8} ${from.y}H${x}V${to.y}h8` });
  const text = svg("text", { x: x - 6, y: (from.y + to.y) / 2 + 4, fill: "#fff", "text-anchor": "end" }, label);
  return svg("g", {}, bracket, text);
}

function sketch({ colour, points }, toScreen) {
  const onScreen = points.map(toScreen);
  const dots = onScreen.map(({ x, y }) => svg("circle", { cx: x, cy: y, r: 2.5 }));
  return svg("g", { stroke: colour }, svg("polyline", { points: pointList(onScreen) }), dots);
}

/** Names to the right of their markers, each moved down until it covers no other. */
class Labels {
  elements = [];
  #taken = [];

  add(text, marker, colour) {
    const at = { x: marker.x + 18, y: marker.y + 4 };
    const overlaps = (other) => Math.abs(other.x - at.x) < LABEL_WIDTH_PX && Math.abs(other.y - at.y) < LABEL_HEIGHT_PX;
    while (this.#taken.some(overlaps)) at.y += 3;
    this.#taken.push(at);
    this.elements.push(svg("text", { ...at, fill: colour }, text));
  }
}
