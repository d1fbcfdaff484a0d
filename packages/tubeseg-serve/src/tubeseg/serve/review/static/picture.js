// A film's 16-bit pixels, and the window that turns them into the screen's 8 bits.
// A window is {level, width, inverted}, in shares of the film's range of grey.

const GREYS = 65536;
const SMALLEST_LAYER_PX = 256;
const CLIPPED_SHARE = 0.003;

export class Picture {
  constructor(pixels) {
    this.rows = pixels.rows;
    this.cols = pixels.cols;
    this.layers = [pixels]; // each half the size of the last, so that a whole film is windowed quickly
    while (Math.min(this.layers.at(-1).rows, this.layers.at(-1).cols) >= 2 * SMALLEST_LAYER_PX) {
      this.layers.push(halved(this.layers.at(-1)));
    }
  }

  /** The windowed pixels within `box`, from the smallest layer that still fills every pixel of the screen. */
  render(box, screenPxPerPixel, greyWindow) {
    const depth = clamp(Math.floor(-Math.log2(screenPxPerPixel)), 0, this.layers.length - 1);
    const step = 2 ** depth;
    const layer = this.layers[depth];
    const part = partOf(layer, box, step);
    if (!part.rows || !part.cols) return null;

    const image = new ImageData(part.cols, part.rows);
    const shown = new Uint32Array(image.data.buffer);
    const colours = lookupTable(greyWindow);
    for (let row = 0; row < part.rows; row++) {
      const start = (part.top + row) * layer.cols + part.left;
      for (let col = 0; col < part.cols; col++) shown[row * part.cols + col] = colours[layer.greys[start + col]];
    }
    return { image, top: part.top * step, left: part.left * step, step };
  }

  /** The level and width that span nearly all the greys within `box`. */
  windowFor(box) {
    const [film] = this.layers;
    const part = partOf(film, box, 1);
    const stride = Math.ceil(Math.max(part.rows, part.cols) / SMALLEST_LAYER_PX);
    const sample = [];
    for (let row = part.top; row < part.top + part.rows; row += stride) {
      for (let col = part.left; col < part.left + part.cols; col += stride) sample.push(film.greys[row * film.cols + col]);
    }
    if (!sample.length) return { level: 0.5, width: 1 };
    const sorted = Uint16Array.from(sample).sort();
    const clipped = Math.floor(CLIPPED_SHARE * sorted.length);
    const low = sorted[clipped] / GREYS;
    const high = sorted.at(-1 - clipped) / GREYS;
    return { level: (low + high) / 2, width: high - low };
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function partOf(layer, box, step) {
  const top = clamp(Math.floor(box.top / step) - 1, 0, layer.rows);
  const left = clamp(Math.floor(box.left / step) - 1, 0, layer.cols);
  const bottom = clamp(Math.ceil(box.bottom / step) + 2, top, layer.rows);
  const right = clamp(Math.ceil(box.right / step) + 2, left, layer.cols);
  return { top, left, rows: bottom - top, cols: right - left };
}

function halved(layer) {
  const rows = layer.rows >> 1;
  const cols = layer.cols >> 1;
  const greys = new Uint16Array(rows * cols);
  const finer = layer.greys;
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      const above = 2 * (row * layer.cols + col);
      const below = above + layer.cols;
      greys[row * cols + col] = (finer[above] + finer[above + 1] + finer[below] + finer[below + 1]) >> 2;
    }
  }
  return { rows, cols, greys };
}

function lookupTable({ level, width, inverted }) {
  const rgba = new Uint8ClampedArray(4 * GREYS).fill(255);
  for (let grey = 0; grey < GREYS; grey++) {
    const brightness = (grey / (GREYS - 1) - level) / width + 0.5;
    const shown = 255 * (inverted ? 1 - brightness : brightness);
    rgba[4 * grey] = rgba[4 * grey + 1] = rgba[4 * grey + 2] = shown;
  }
  return new Uint32Array(rgba.buffer);
}
