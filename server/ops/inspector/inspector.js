// Polls /state and /map and draws them. What the server sends only ever becomes text, never markup.
import { byId } from "./dom.js";
import { MapView, roundUp } from "./map.js";

/**
 * @typedef {{name: string, fields: [string, string][]}} Component
 * @typedef {{id: string, name: string, round_trip_ms: number, loss: number, visible: number,
 *            bytes_sent: number}} Client
 * @typedef {object} State
 * @property {string} program
 * @property {number} tick
 * @property {number} tick_rate
 * @property {boolean} paused
 * @property {number} late_ticks
 * @property {number} entity_count
 * @property {number} history_seconds
 * @property {{tick_ms: number, peak_tick_ms: number, bytes_sent: number}[]} history
 * @property {{name: string, mean_us: number}[]} systems
 * @property {{name: string, bits: number}[]} fields
 * @property {Client[]} clients
 * @property {{id: string, name: string, components: Component[]}[]} entities
 * @property {number} matches
 * @property {string} filter_problem
 */

/**
 * @typedef {object} Positions
 * @property {number} axes 0 for a schema with no position.
 * @property {number} total
 * @property {number} seen
 * @property {{id: string, at: number[], kind: string, seen: boolean, label?: string}[]} entities
 */

const STATE_POLL_MS = 500, MAP_POLL_MS = 200;

const token = byId("token", HTMLInputElement), filter = byId("filter", HTMLInputElement);
const view = byId("view", HTMLSelectElement), plane = byId("plane", HTMLSelectElement);
const yUp = byId("y-up", HTMLInputElement);
const map = new MapView(byId("map", HTMLCanvasElement), (marker) => {
  filter.value = marker ? marker.id.split(":")[0] : "";
});

/** @type {(id: string, text: string) => void} */
const setText = (id, text) => { byId(id, HTMLElement).textContent = text; };

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 * @returns {Element}
 */
function shape(tag, attributes, text = "") {
  const node = document.createElementNS(byId("tick-plot", SVGElement).namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.textContent = text;
  return node;
}

/**
 * @param {string} id
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 * @returns {void}
 */
function fillTable(id, headings, rows) {
  /** @type {(tag: string, cells: (Node | string)[]) => HTMLElement} */
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const head = headings.length ? [line("th", headings)] : [];
  byId(id, HTMLElement).replaceChildren(...head, ...rows.map((cells) => line("td", cells)));
}

/**
 * @param {string} id
 * @param {{values: number[], style?: string}[]} series Each has one value a second, oldest first.
 * @param {string} unit
 * @param {number} seconds
 * @returns {void}
 */
function plot(id, series, unit, seconds) {
  const svg = byId(id, SVGElement);
  const left = 66, top = 8, right = svg.clientWidth - 2, bottom = svg.clientHeight - 18;
  const ceiling = roundUp(Math.max(0, ...series.flatMap(({ values }) => values)));
  /** @type {(age: number) => number} */
  const x = (age) => right - (age / seconds) * (right - left);
  /** @type {(value: number) => number} */
  const y = (value) => bottom - (value / ceiling) * (bottom - top);

  const grid = [0, ceiling / 2, ceiling].flatMap((value) => [
    shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" },
          `${Number(value.toPrecision(3))} ${unit}`),
  ]);
  const lines = series.map(({ values, style = "" }) => shape("polyline", {
    class: style,
    points: values.map((value, i) => `${x(values.length - 1 - i)},${y(value)}`).join(" "),
  }));
  svg.replaceChildren(...grid, ...lines,
    shape("text", { x: left, y: bottom + 15 }, `${seconds} s ago`),
    shape("text", { x: right, y: bottom + 15, "text-anchor": "end" }, "now"));
}

/**
 * @param {State} state
 * @returns {void}
 */
function showPlots({ history, history_seconds: seconds }) {
  const mean = history.map((second) => second.tick_ms);
  const peak = history.map((second) => second.peak_tick_ms);
  const sent = history.map((second) => second.bytes_sent / 1000);
  plot("tick-plot", [{ values: peak, style: "peak" }, { values: mean }], "ms", seconds);
  plot("bytes-plot", [{ values: sent }], "kB/s", seconds);
  const last = history.at(-1);
  if (!last) return;
  setText("tick-now",
          `mean ${last.tick_ms.toFixed(2)} ms (blue), slowest ${last.peak_tick_ms.toFixed(2)} ms (orange)`);
  setText("bytes-now", `${(last.bytes_sent / 1000).toFixed(1)} kB/s to all clients`);
}

/**
 * @param {string} id
 * @param {string[]} headings
 * @param {[string, number][]} amounts
 * @param {number} digits
 * @returns {void}
 */
function showShares(id, headings, amounts, digits) {
  const total = amounts.reduce((sum, [, amount]) => sum + amount, 0);
  fillTable(id, headings, amounts.map(([name, amount]) =>
    [name, amount.toFixed(digits), Object.assign(element("meter"), { value: total ? amount / total : 0 })]));
}

/**
 * @param {Component} component
 * @returns {HTMLElement}
 */
function describe({ name, fields }) {
  const parts = fields.flatMap(([field, value]) => [" ", element("i", `${field}=`), value]);
  return Object.assign(element("span", element("b", name), ...parts), { className: "component" });
}

/**
 * @param {Client[]} clients
 * @returns {void}
 */
function showClients(clients) {
  fillTable("clients", ["Id", "Name", "RTT", "Loss", "Sees", "Sent"], clients.map((c) =>
    [c.id, c.name, `${c.round_trip_ms.toFixed(0)} ms`, `${(c.loss * 100).toFixed(1)}%`, `${c.visible}`,
     `${(c.bytes_sent / 1000).toFixed(0)} kB`]));

  // Replacing the options would close the list while somebody chooses.
  const options = [new Option("everything", ""), ...clients.map((c) => new Option(`${c.id} ${c.name}`, c.id))];
  if (options.map((option) => option.text).join() === [...view.options].map((option) => option.text).join()) return;
  const chosen = view.value;
  view.replaceChildren(...options);
  view.value = clients.some((c) => c.id === chosen) ? chosen : "";
}

/**
 * @param {State} state
 * @returns {void}
 */
function showState(state) {
  setText("program", state.program);
  setText("summary", `tick ${state.tick} ${state.paused ? "(paused)" : `at ${state.tick_rate} Hz`} · ` +
    `${state.entity_count} entities · ${state.clients.length} clients · ${state.late_ticks} late ticks`);
  setText("problem", state.filter_problem);
  showPlots(state);
  showShares("systems", ["System", "µs a tick", "Share"], state.systems.map((s) => [s.name, s.mean_us]), 1);
  showShares("fields", ["Field", "Bits", "Share"],
             state.fields.sort((a, b) => b.bits - a.bits).map((field) => [field.name, field.bits]), 2);
  showClients(state.clients);

  setText("matches", `showing ${state.entities.length} of ${state.matches}`);
  fillTable("entities", [], state.entities.map((entity) =>
    [`${entity.id} ${entity.name}`, element("div", ...entity.components.map(describe))]));
}

/**
 * @param {Positions} positions
 * @returns {void}
 */
function showMap({ axes, total, seen, entities }) {
  plane.hidden = axes < 3;
  const [across, down] = [...plane.value].map((axis) => "xyz".indexOf(axis));
  const markers = entities.map(({ id, at, kind, label, seen }) =>
    ({ id, x: at[across], y: at[down], kind, label, faint: !seen }));
  const selected = markers.find(({ id }) => id.split(":")[0] === filter.value.trim());
  map.show({ markers, selected: selected?.id, yUp: yUp.checked });

  const count = view.value ? `sees ${seen} of ${total}` : `${total} with a position`;
  const sample = entities.length < total ? `; a sample of ${entities.length} is drawn` : "";
  setText("placed", axes ? count + sample : "no field of the schema is marked `position`");
  byId("legend", HTMLElement).replaceChildren(...[...new Set(entities.map(({ kind }) => kind))].sort().map((kind) => {
    const entry = element("span", `● ${kind}`);
    entry.style.color = map.colorOf(kind);
    return entry;
  }));
}

/**
 * Fetches `path()` again and again, and shows what comes, or why nothing did.
 * @template T
 * @param {() => string} path
 * @param {(data: T) => void} show
 * @param {number} periodMs
 * @returns {Promise<void>}
 */
async function poll(path, show, periodMs) {
  try {
    const response = await fetch(path(), { headers: token.value ? { Authorization: `Bearer ${token.value}` } : {} });
    byId("login", HTMLElement).hidden = response.status !== 401;
    if (response.ok) show(await response.json());
    else setText("problem", response.status === 401 && !token.value ? "This server asks for its token." : await response.text());
  } catch {
    setText("problem", "The server does not answer.");
  }
  setTimeout(() => poll(path, show, periodMs), periodMs);
}

// A browser never sends the fragment, so a link can hold the token: /#token=...&filter=...&view=...
const link = new URLSearchParams(location.hash.slice(1));
token.value = link.get("token") ?? "";
filter.value = link.get("filter") ?? "";
view.append(new Option("", link.get("view") ?? ""));
plane.addEventListener("change", () => {
  map.show({ markers: [] });
  map.fit();
});
poll(() => `state?filter=${encodeURIComponent(filter.value)}`, showState, STATE_POLL_MS);
poll(() => `map?player=${encodeURIComponent(view.value)}`, showMap, MAP_POLL_MS);
