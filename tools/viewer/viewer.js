// The page that plays any game's recording. A link to a moment is #file=URL&tick=N&entity=ID.
import { byId } from "./dom.js";
import { acceptFiles, fetchLinked } from "./files.js";
import { MapView } from "./map.js";
import start from "./tickwire-viewer.js";
import { Timeline } from "./timeline.js";

/** @import { Entity, Info, Value } from "./tickwire-viewer.js" */

/**
 * @typedef {object} Recording
 * @property {number} first
 * @property {number} last
 * @property {number} rate
 * @property {string[]} warnings
 * @property {Map<number, string>} players
 * @property {Timeline} timeline
 */

const NEARBY_EVENTS = 4, MAX_LISTED = 500, SKIP_SECONDS = 5, LONGEST_FRAME_MS = 250, PANEL_PERIOD_MS = 200;

/**
 * Strings among the children stay text.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const seek = byId("seek", HTMLInputElement), speed = byId("speed", HTMLSelectElement);
const plane = byId("plane", HTMLSelectElement), yUp = byId("y-up", HTMLInputElement);
const picker = byId("picker", HTMLSelectElement), marks = byId("marks", HTMLCanvasElement);
const map = new MapView(byId("map", HTMLCanvasElement), (marker) => select(marker?.id ?? ""));
const program = await start();

/** @type {Recording | null} */
let recording = null;
let tick = 0, playing = false, selected = "", linkedFile = "", openings = 0, lastFrameMs = 0, lastPanelMs = 0;

/**
 * Leaves the children alone while `key` is the same, so that they can be clicked and selected.
 * @param {string} id
 * @param {string} key
 * @param {() => Node[]} make
 * @returns {void}
 */
function fill(id, key, make) {
  const parent = byId(id, HTMLElement);
  if (parent.dataset.key !== `${openings} ${key}`) parent.replaceChildren(...make());
  parent.dataset.key = `${openings} ${key}`;
}

/**
 * @param {string} message
 * @returns {void}
 */
function fail(message) {
  recording = null;
  linkedFile = "";
  byId("player", HTMLElement).hidden = true;
  byId("welcome", HTMLElement).hidden = false;
  byId("summary", HTMLElement).textContent = "";
  byId("problem", HTMLElement).textContent = message;
}

/**
 * @param {Recording} shown
 * @param {number} at
 * @returns {string}
 */
function clock({ first, rate }, at) {
  const tenths = Math.floor(10 * (at - first) / rate);
  return `${Math.floor(tenths / 600)}:${(tenths % 600 / 10).toFixed(1).padStart(4, "0")}`;
}

/**
 * @param {Value} value
 * @returns {HTMLElement}
 */
function describe([type, fields]) {
  const parts = fields.flatMap(([name, text]) => [" ", element("i", {}, `${name}=`), element("bdi", {}, text)]);
  return element("div", { className: "value" }, element("b", {}, type), ...parts);
}

/**
 * @param {Recording} shown
 * @returns {void}
 */
function showEvents(shown) {
  const [past, coming] = shown.timeline.around(tick, NEARBY_EVENTS);
  fill("events", `${past} ${coming}`, () => [...past, ...coming].map((index, row) => {
    const at = shown.timeline.tickOf(index);
    program._viewer_event(index);
    return element("button", { className: row < past.length ? "" : "coming", onclick: () => goTo(at, false) },
                   element("time", {}, clock(shown, at)), describe(/** @type {Value} */ (program.answer)));
  }));
}

/**
 * @param {Recording} shown
 * @param {{id: string, kind: string, label: string}[]} entities
 * @returns {void}
 */
function showPanels(shown, entities) {
  const listed = entities.filter(({ id }, i) => i < MAX_LISTED || id === selected);
  if (document.activeElement !== picker || !playing) {
    fill("picker", JSON.stringify(listed.map(({ id, kind, label }) => [id, kind, label])), () => [
      new Option(`${entities.length} ${entities.length === 1 ? "entity" : "entities"}`, ""),
      ...listed.map(({ id, kind, label }) => new Option(`${id} ${kind} ${label}`, id)),
    ]);
    picker.value = listed.some(({ id }) => id === selected) ? selected : "";
  }

  const [index, generation = 0] = selected.split(":").map(Number);
  program._viewer_inspect(index, generation);
  const components = /** @type {Value[]} */ (program.answer);
  const hint = selected ? `${selected} is not there at this moment.` : "Click one on the map.";
  fill("components", JSON.stringify([selected, components]), () =>
    components.length ? components.map(describe) : [element("small", {}, hint)]);
  showEvents(shown);

  const damaged = program._viewer_damaged();
  byId("problem", HTMLElement).textContent =
    [...shown.warnings, ...(damaged ? ["The recording is damaged: some parts are passed over."] : [])].join(" ");
}

/**
 * @param {boolean} withPanels
 * @returns {void}
 */
function show(withPanels) {
  const shown = recording;
  if (!shown) return;
  if (!program._viewer_show(tick)) return fail(`Cannot play on: ${program.answer}`);

  const [across, down] = [...plane.value].map((axis) => "xyz".indexOf(axis));
  const entities = /** @type {Entity[]} */ (program.answer).map(([id, kind, name, owner, ...at]) =>
    ({ id, kind, label: shown.players.get(owner) ?? name, x: at[across], y: at[down] }));
  const markers = entities.filter(({ x, y }) => Number.isFinite(x + y));
  map.show({ markers, selected, yUp: yUp.checked });

  seek.value = `${Math.floor(tick)}`;
  byId("play", HTMLElement).textContent = playing ? "Pause" : "Play";
  byId("time", HTMLElement).textContent = `${clock(shown, tick)} · tick ${Math.floor(tick)}`;
  if (!withPanels) return;

  const kinds = [...new Set(markers.map(({ kind }) => kind))].sort();
  fill("legend", kinds.join(), () => kinds.map((kind) => {
    const entry = element("span", {}, `● ${kind}`);
    entry.style.color = map.colorOf(kind);
    return entry;
  }));
  showPanels(shown, entities);
  const link = new URLSearchParams({ file: linkedFile, tick: seek.value, entity: selected });
  for (const [key, value] of [...link]) if (!value) link.delete(key);
  byId("link", HTMLAnchorElement).hash = `${link}`;
}

/**
 * @param {number} target
 * @param {boolean} play
 * @returns {void}
 */
function goTo(target, play) {
  if (!recording) return;
  tick = Math.min(Math.max(target, recording.first), recording.last);
  playing = play && tick < recording.last;
  if (!playing) tick = Math.floor(tick);
  show(true);
}

/**
 * @param {string} id
 * @returns {void}
 */
function select(id) {
  selected = id;
  show(true);
}

/** @returns {void} */
function togglePlay() {
  if (recording) goTo(tick < recording.last ? tick : recording.first, !playing);
}

/**
 * @param {number} nowMs
 * @returns {void}
 */
function frame(nowMs) {
  requestAnimationFrame(frame);
  const seconds = Math.min(nowMs - lastFrameMs, LONGEST_FRAME_MS) / 1000;
  lastFrameMs = nowMs;
  if (!recording || !playing) return;

  tick += seconds * Number(speed.value) * recording.rate;
  if (tick >= recording.last) return goTo(tick, false);
  const withPanels = nowMs - lastPanelMs >= PANEL_PERIOD_MS;
  if (withPanels) lastPanelMs = nowMs;
  show(withPanels);
}

/**
 * @param {Timeline} timeline
 * @returns {void}
 */
function showEventTypes(timeline) {
  byId("types", HTMLElement).replaceChildren(...timeline.types.map((type) => {
    const box = element("input", { type: "checkbox", checked: type.shown });
    box.addEventListener("change", () => {
      type.shown = box.checked;
      timeline.refilter();
      timeline.paint(marks);
      show(true);
    });
    const label = element("label", {}, box, ` ${type.name} (${type.count})`);
    label.style.color = type.color;
    return label;
  }));
  if (!timeline.types.length) byId("types", HTMLElement).append("The recording has none.");
  timeline.paint(marks);
}

/**
 * Goes to the moment that the address names, or else plays from the start.
 * @returns {void}
 */
function goToLinkedMoment() {
  const link = new URLSearchParams(location.hash.slice(1));
  selected = link.get("entity") ?? "";
  goTo(Number(link.get("tick")) || 0, !link.has("tick"));
}

/**
 * @param {string} name
 * @param {Uint8Array} bytes
 * @returns {void}
 */
function load(name, bytes) {
  const room = program._viewer_reserve(bytes.length);
  if (!room) return fail(`Cannot open ${name}: it is too large for this browser.`);
  program.HEAPU8.set(bytes, room);
  if (!program._viewer_open(bytes.length)) return fail(`Cannot open ${name}: ${program.answer}`);

  const [rate, first, last, truncated, axes, eventsLeftOut, typeNames, players, events] = /** @type {Info} */ (program.answer);
  const timeline = new Timeline(events, typeNames, { first, last, rate });
  const warnings = [
    truncated ? "The recording was cut short." : "",
    eventsLeftOut ? `The last ${eventsLeftOut} events are not listed.` : "",
    axes ? "" : "Its schema has no positions, so the map is empty.",
  ].filter(Boolean);
  recording = { first, last, rate, warnings, players: new Map(players), timeline };

  byId("summary", HTMLElement).replaceChildren(element("bdi", {}, name), ` · ${clock(recording, last)} at ${rate} Hz`,
    ...(players.length ? [` · ${players.length} ${players.length === 1 ? "player" : "players"}`] : []));
  byId("player", HTMLElement).hidden = false;
  byId("welcome", HTMLElement).hidden = true;
  Object.assign(seek, { min: first, max: last });
  Object.assign(plane, { hidden: axes < 3, value: "xy" });
  showEventTypes(timeline);
  map.show({ markers: [] });
  map.fit();
  goToLinkedMoment();
}

/**
 * @param {string} name
 * @param {string} url Empty for a file from the disk.
 * @param {() => Promise<ArrayBuffer>} read
 * @returns {Promise<void>}
 */
async function openRecording(name, url, read) {
  const opening = ++openings;
  try {
    const bytes = new Uint8Array(await read());
    if (opening !== openings) return;
    linkedFile = url;
    load(name, bytes);
  } catch (error) {
    if (opening === openings) fail(`Cannot open ${name}: ${error instanceof Error ? error.message : error}`);
  }
}

/**
 * @param {File} file
 * @returns {void}
 */
function openFile(file) {
  if (recording) history.replaceState(null, "", "#"); // its moment was of the last recording
  openRecording(file.name, "", () => file.arrayBuffer());
}

/** @returns {void} */
function followLink() {
  const url = new URLSearchParams(location.hash.slice(1)).get("file") ?? "";
  if (!url || url === linkedFile) return goToLinkedMoment();
  openRecording(url, url, () => fetchLinked(url));
}

const chooser = byId("file", HTMLInputElement);
acceptFiles(chooser, openFile);
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  if (!recording || event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLSelectElement) return;
  const skip = SKIP_SECONDS * recording.rate;
  if (event.key === " " && (event.target === document.body || event.target === seek)) togglePlay();
  else if (event.key === "ArrowLeft") goTo(tick - skip, playing);
  else if (event.key === "ArrowRight") goTo(tick + skip, playing);
  else if (event.key === ",") goTo(Math.ceil(tick) - 1, false);
  else if (event.key === ".") goTo(tick + 1, false);
  else return;
  event.preventDefault();
});

byId("play", HTMLElement).addEventListener("click", togglePlay);
byId("link", HTMLAnchorElement).addEventListener("click", () => goTo(tick, false));
seek.addEventListener("input", () => goTo(Number(seek.value), playing));
picker.addEventListener("change", () => select(picker.value));
yUp.addEventListener("change", () => show(true));
plane.addEventListener("change", () => {
  show(true);
  map.fit();
});
new ResizeObserver(() => recording?.timeline.paint(marks)).observe(marks);
requestAnimationFrame(frame);
chooser.disabled = false;
followLink();
