// A recording's events: which types are shown, a row of marks for each, and those near a moment.

/** @typedef {{id: number, name: string, count: number, shown: boolean, color: string}} EventType */

// A type that is more frequent than this is hidden at first, unless it has few events or is the rarest.
const FREQUENT_PER_SECOND = 1, FEW_EVENTS = 50;

export class Timeline {
  /** @type {EventType[]} */
  types = [];
  /** @type {number[]} The indices of the shown events. */
  #shown = [];
  #events;
  #first;
  #span;

  /**
   * @param {number[]} ticksAndTypes Each event's tick and type id, in the order of the ticks.
   * @param {string[]} typeNames From id 1.
   * @param {{first: number, last: number, rate: number}} ticks
   */
  constructor(ticksAndTypes, typeNames, { first, last, rate }) {
    this.#events = ticksAndTypes;
    this.#first = first;
    this.#span = Math.max(last - first, 1);

    const counts = typeNames.map(() => 0);
    for (let i = 1; i < ticksAndTypes.length; i += 2) counts[ticksAndTypes[i] - 1]++;
    const most = Math.max(FREQUENT_PER_SECOND * this.#span / rate, FEW_EVENTS);
    this.types = counts
      .map((count, i) => ({ id: i + 1, name: typeNames[i], count, shown: count <= most }))
      .filter(({ count }) => count > 0)
      .map((type, i) => ({ ...type, color: `hsl(${(30 + 137 * i) % 360} 80% 70%)` }));
    const least = Math.min(...this.types.map(({ count }) => count));
    for (const type of this.types) type.shown ||= type.count === least;
    this.refilter();
  }

  /**
   * Call it after a type's `shown` has changed.
   * @returns {void}
   */
  refilter() {
    const wanted = new Set(this.types.filter(({ shown }) => shown).map(({ id }) => id));
    this.#shown = [];
    for (let i = 0; 2 * i < this.#events.length; i++) if (wanted.has(this.#events[2 * i + 1])) this.#shown.push(i);
  }

  /**
   * @param {number} index
   * @returns {number}
   */
  tickOf(index) {
    return this.#events[2 * index];
  }

  /**
   * The indices of the shown events up to a tick, and of those after it.
   * @param {number} tick
   * @param {number} most Of each.
   * @returns {[number[], number[]]}
   */
  around(tick, most) {
    let low = 0;
    for (let high = this.#shown.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.tickOf(this.#shown[middle]) <= tick) low = middle + 1;
      else high = middle;
    }
    return [this.#shown.slice(Math.max(low - most, 0), low), this.#shown.slice(low, low + most)];
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @returns {void}
   */
  paint(canvas) {
    const width = (canvas.width = canvas.clientWidth * devicePixelRatio);
    const height = (canvas.height = canvas.clientHeight * devicePixelRatio);
    const pen = canvas.getContext("2d"), mark = 2 * devicePixelRatio;
    if (!pen) return;
    const types = this.types.filter(({ shown }) => shown), rowHeight = height / types.length;
    const rows = new Map(types.map(({ id, color }, row) => [id, { color, top: row * rowHeight, lastLeft: -1 }]));

    for (const index of this.#shown) {
      const row = rows.get(this.#events[2 * index + 1]);
      const left = Math.round((this.tickOf(index) - this.#first) / this.#span * (width - mark));
      if (!row || left === row.lastLeft) continue;
      row.lastLeft = left;
      pen.fillStyle = row.color;
      pen.fillRect(left, row.top, mark, Math.max(rowHeight - 1, 1));
    }
  }
}
