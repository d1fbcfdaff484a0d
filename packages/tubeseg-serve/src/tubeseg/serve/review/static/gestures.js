// Turns the mouse, pen or finger into pan, zoom and window, and hands clicks and marker drags to an editor.

const CLICK_WITHIN_PX = 3;
const PX_PER_WINDOW = 400;
const WHEEL_PX_PER_DOUBLING = 350;

/** `editor` is left out for a film that is only looked at. */
export function addGestures(viewport, editor) {
  const { element } = viewport;
  let press = null;

  element.addEventListener("pointerdown", (event) => {
    if (!viewport.picture || press) return;
    element.setPointerCapture(event.pointerId);
    const start = viewport.pointerAt(event);
    const key = event.target.closest("[data-key]")?.dataset.key ?? null;
    press = { pointer: event.pointerId, start, last: start, key, drag: chooseDrag(event, key), hasMoved: false };
  });

  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== press?.pointer || !viewport.picture) return;
    const now = viewport.pointerAt(event);
    press.hasMoved ||= Math.hypot(now.x - press.start.x, now.y - press.start.y) > CLICK_WITHIN_PX;
    if (!press.hasMoved) return;
    press.drag.move(now.x - press.last.x, now.y - press.last.y);
    press.last = now;
  });

  element.addEventListener("pointerup", (event) => {
    if (event.pointerId !== press?.pointer) return;
    const { drag, hasMoved, key, start } = press;
    press = null;
    if (hasMoved) drag.drop?.();
    else if (event.button === 0 && viewport.picture) editor?.click(viewport.withinFilm(viewport.toFilm(start)), key);
  });

  element.addEventListener("pointercancel", () => {
    press = null;
    editor?.cancel();
  });

  element.addEventListener("dblclick", () => editor?.finishLine());
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("wheel", zoom, { passive: false });

  function chooseDrag(event, key) {
    if (event.button === 2 || event.shiftKey) return { move: changeWindow };
    const isOnMarker = event.button === 0 && event.target.closest(".handle");
    return (isOnMarker && editor?.startDrag(key)) || { move: (x, y) => viewport.panBy(x, y) };
  }

  function changeWindow(x, y) {
    const { level, width } = viewport.greyWindow;
    viewport.setWindow({ level: level + (width * y) / PX_PER_WINDOW, width: width * Math.exp((2 * x) / PX_PER_WINDOW) });
  }

  function zoom(event) {
    event.preventDefault();
    viewport.zoomBy(2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING), viewport.pointerAt(event));
  }
}
