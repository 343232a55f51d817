// A top-down map of points on a canvas. The wheel or a pinch zooms, a drag pans, a double click shows
// all again, and a click picks a marker. It is handed markers, and knows nothing of where they come from.

/**
 * @typedef {object} Marker
 * @property {string} id
 * @property {number} x
 * @property {number} y
 * @property {string} kind Markers of one kind have one colour.
 * @property {string} [label] Drawn beside it, as text.
 * @property {boolean} [faint]
 */

/**
 * @typedef {object} Scene
 * @property {Marker[]} markers
 * @property {string | null} [selected] The id of the marker to ring.
 * @property {boolean} [yUp] Otherwise y grows downward, as on a screen.
 */

/** @typedef {{x: number, y: number, scale: number}} Camera The centre, and pixels to a unit. */
/** @typedef {{minX: number, minY: number, maxX: number, maxY: number}} Bounds */

const COLORS = ["#5cb8ff", "#ffb454", "#7ee081", "#ff7a90", "#c49bff", "#4fd8d0", "#e6e27a", "#d7a98c"];
const GRID_COLOR = "#2c3441", TEXT_COLOR = "#dde3ec", AXIS_TEXT_COLOR = "#8e9aab";
const MARGIN_PX = 32, PICK_PX = 12, DRAG_PX = 4, GRID_PX = 70, MAX_LABELS = 100, MAX_GRID_LINES = 200;
const LINE_PX = 12;

/**
 * The least of 1, 2, 5, 10, 20 and so on, or of their fractions, that is not below the value.
 * @param {number} value
 * @returns {number}
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 5].find((factor) => power * factor >= value) ?? 10);
}

export class MapView {
  #canvas;
  /** @type {Scene} */
  #scene = { markers: [] };
  /** @type {Bounds | null} All that has been shown. It only grows, so that the picture is steady. */
  #bounds = null;
  /** @type {Camera | null} Set once the user has zoomed or panned. */
  #chosen = null;
  /** @type {Map<string, string>} */
  #colors = new Map();

  /**
   * @param {HTMLCanvasElement} canvas Its size on the page is for CSS to set.
   * @param {(marker: Marker | null) => void} onPick Gets null for a click on nothing.
   */
  constructor(canvas, onPick) {
    this.#canvas = canvas;
    /** @type {{x: number, y: number, camera: Camera, moved: boolean} | null} */
    let drag = null;
    /** @type {Map<number, {x: number, y: number}>} The pointers that are down. */
    const fingers = new Map();
    /** @type {(event: PointerEvent) => void} */
    const lift = (event) => {
      fingers.delete(event.pointerId);
      drag = null;
    };

    canvas.style.touchAction = "none";
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const at = { x: event.offsetX, y: event.offsetY };
      fingers.set(event.pointerId, at);
      drag = fingers.size === 1 ? { ...at, camera: this.#camera(), moved: false } : null;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      const from = fingers.get(event.pointerId), to = { x: event.offsetX, y: event.offsetY };
      if (!from) return;
      fingers.set(event.pointerId, to);
      const other = [...fingers.values()].find((finger) => finger !== to);
      if (other) {
        const [was, is] = [from, to].map(({ x, y }) => Math.max(Math.hypot(x - other.x, y - other.y), DRAG_PX));
        this.#zoom(other.x, other.y, is / was);
      }
      if (!drag) return;
      const right = event.offsetX - drag.x, down = event.offsetY - drag.y;
      drag.moved ||= Math.hypot(right, down) > DRAG_PX;
      const { x, y, scale } = drag.camera;
      if (drag.moved) this.#look({ x: x - right / scale, y: y - (this.#ySign() * down) / scale, scale });
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && !drag.moved) onPick(this.#pick(event.offsetX, event.offsetY));
      lift(event);
    });
    canvas.addEventListener("pointercancel", lift);
    canvas.addEventListener("dblclick", () => this.fit());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(event.offsetX, event.offsetY, 1.2 ** -Math.sign(event.deltaY));
    }, { passive: false });
    new ResizeObserver(() => this.#paint()).observe(canvas);
  }

  /**
   * @param {Scene} scene
   * @returns {void}
   */
  show(scene) {
    this.#scene = scene;
    for (const { x, y } of scene.markers) {
      const bounds = (this.#bounds ??= { minX: x, minY: y, maxX: x, maxY: y });
      bounds.minX = Math.min(bounds.minX, x);
      bounds.minY = Math.min(bounds.minY, y);
      bounds.maxX = Math.max(bounds.maxX, x);
      bounds.maxY = Math.max(bounds.maxY, y);
    }
    this.#paint();
  }

  /**
   * Frames the present markers, and follows them from then on.
   * @returns {void}
   */
  fit() {
    this.#bounds = this.#chosen = null;
    this.show(this.#scene);
  }

  /**
   * A CSS colour, for a legend.
   * @param {string} kind
   * @returns {string}
   */
  colorOf(kind) {
    const color = this.#colors.get(kind) ?? COLORS[this.#colors.size % COLORS.length];
    this.#colors.set(kind, color);
    return color;
  }

  /** @returns {number} */
  #ySign() {
    return this.#scene.yUp ? -1 : 1;
  }

  /** @returns {Camera} */
  #camera() {
    if (this.#chosen) return this.#chosen;
    const { minX, minY, maxX, maxY } = this.#bounds ?? { minX: 0, minY: 0, maxX: 0, maxY: 0 };
    const width = Math.max(this.#canvas.clientWidth - 2 * MARGIN_PX, 1);
    const height = Math.max(this.#canvas.clientHeight - 2 * MARGIN_PX, 1);
    const scale = Math.min(width / (maxX - minX), height / (maxY - minY));
    return { x: (minX + maxX) / 2, y: (minY + maxY) / 2, scale: Number.isFinite(scale) ? scale : 1 };
  }

  /**
   * @param {Camera} camera
   * @returns {void}
   */
  #look(camera) {
    this.#chosen = camera;
    this.#paint();
  }

  /**
   * The point under the pointer stays where it is.
   * @param {number} left
   * @param {number} top
   * @param {number} factor
   * @returns {void}
   */
  #zoom(left, top, factor) {
    const { x, y, scale } = this.#camera();
    const shift = (1 - 1 / factor) / scale;
    this.#look({
      x: x + (left - this.#canvas.clientWidth / 2) * shift,
      y: y + (top - this.#canvas.clientHeight / 2) * shift * this.#ySign(),
      scale: scale * factor,
    });
  }

  /** @returns {(x: number, y: number) => [number, number]} From the world to CSS pixels. */
  #projection() {
    const camera = this.#camera(), sign = this.#ySign();
    const left = this.#canvas.clientWidth / 2, top = this.#canvas.clientHeight / 2;
    return (x, y) => [left + (x - camera.x) * camera.scale, top + sign * (y - camera.y) * camera.scale];
  }

  /**
   * @param {number} left
   * @param {number} top
   * @returns {Marker | null}
   */
  #pick(left, top) {
    const project = this.#projection();
    let nearest = null, least = PICK_PX;
    for (const marker of this.#scene.markers) {
      const [x, y] = project(marker.x, marker.y);
      const distance = Math.hypot(x - left, y - top);
      if (distance <= least) [nearest, least] = [marker, distance];
    }
    return nearest;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @returns {void}
   */
  #paintGrid(pen) {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const camera = this.#camera(), project = this.#projection();
    const step = roundUp(GRID_PX / camera.scale);
    /** @type {(centre: number, pixels: number) => number[]} */
    const lines = (centre, pixels) => {
      const first = Math.ceil((centre - pixels / 2 / camera.scale) / step);
      const length = Math.min(Math.ceil(pixels / camera.scale / step) || 0, MAX_GRID_LINES);
      return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
    };

    for (const x of lines(camera.x, width)) {
      const left = Math.round(project(x, 0)[0]);
      pen.fillStyle = GRID_COLOR;
      pen.fillRect(left, 0, 1, height);
      pen.fillStyle = AXIS_TEXT_COLOR;
      pen.fillText(`${x}`, left + 3, height - 4);
    }
    for (const y of lines(camera.y, height)) {
      const top = Math.round(project(0, y)[1]);
      pen.fillStyle = GRID_COLOR;
      pen.fillRect(0, top, width, 1);
      pen.fillStyle = AXIS_TEXT_COLOR;
      pen.fillText(`${y}`, 3, top - 3);
    }
  }

  /** @returns {void} */
  #paint() {
    const canvas = this.#canvas, pen = canvas.getContext("2d");
    if (!pen) return;
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio; // which also clears it
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    this.#paintGrid(pen);

    const project = this.#projection();
    const placed = this.#scene.markers
      .map((marker) => ({ marker, at: project(marker.x, marker.y) }))
      .filter(({ at: [x, y] }) => x >= 0 && x <= width && y >= 0 && y <= height);
    const radius = placed.length > 1000 ? 1.5 : 4;
    for (const { marker, at: [x, y] } of placed) {
      pen.globalAlpha = marker.faint ? 0.22 : 1;
      pen.fillStyle = this.colorOf(marker.kind);
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }

    pen.fillStyle = pen.strokeStyle = TEXT_COLOR;
    const crowded = placed.filter(({ marker }) => marker.label).length > MAX_LABELS;
    /** @type {{left: number, right: number, y: number}[]} */
    const labels = [];
    // A label that would cover an earlier one is left out, so the selected marker goes first.
    const isChosen = (/** @type {{marker: Marker}} */ { marker }) => marker.id === this.#scene.selected;
    for (const { marker, at: [x, y] } of [...placed.filter(isChosen), ...placed.filter((one) => !isChosen(one))]) {
      const isSelected = isChosen({ marker });
      pen.globalAlpha = marker.faint && !isSelected ? 0.4 : 1;
      if (marker.label && (isSelected || !crowded)) {
        const left = x + radius + 7, right = left + pen.measureText(marker.label).width;
        if (!labels.some((label) => label.left < right && left < label.right && Math.abs(label.y - y) < LINE_PX)) {
          labels.push({ left, right, y });
          pen.fillText(marker.label, left, y + 4);
        }
      }
      if (!isSelected) continue;
      pen.beginPath();
      pen.arc(x, y, radius + 4, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
}
