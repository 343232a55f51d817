// Polls /state and draws it. What the server sends only ever becomes text nodes, never markup.
"use strict";

const POLL_MS = 500;
const byId = (id) => document.getElementById(id);

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS(byId("tick-plot").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function share(part, whole) {
  return Object.assign(element("meter"), { value: whole ? part / whole : 0 });
}

function fillTable(id, headings, rows) {
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const head = headings.length ? [line("th", headings)] : [];
  byId(id).replaceChildren(...head, ...rows.map((cells) => line("td", cells)));
}

// The least of 1, 2, 5, 10, 20, ... (or their fractions) that is not below the value.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= value);
}

// Each series is one value a second, oldest first.
function plot(id, series, unit, seconds) {
  const svg = byId(id);
  const left = 66, top = 8, right = svg.clientWidth - 2, bottom = svg.clientHeight - 18;
  const ceiling = roundUp(Math.max(0, ...series.flatMap(({ values }) => values)));
  const x = (age) => right - (age / seconds) * (right - left);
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

function showPlots({ history, history_seconds: seconds }) {
  const mean = history.map((second) => second.tick_ms);
  const peak = history.map((second) => second.peak_tick_ms);
  const sent = history.map((second) => second.bytes_sent / 1000);
  plot("tick-plot", [{ values: peak, style: "peak" }, { values: mean }], "ms", seconds);
  plot("bytes-plot", [{ values: sent }], "kB/s", seconds);
  if (!history.length) return;
  byId("tick-now").textContent =
    `mean ${mean.at(-1).toFixed(2)} ms (blue), slowest ${peak.at(-1).toFixed(2)} ms (orange)`;
  byId("bytes-now").textContent = `${sent.at(-1).toFixed(1)} kB/s to all clients`;
}

function showShares(id, headings, items, amount, digits) {
  const total = items.reduce((sum, item) => sum + amount(item), 0);
  fillTable(id, headings, items.map((item) =>
    [item.name, amount(item).toFixed(digits), share(amount(item), total)]));
}

function component({ name, fields }) {
  const parts = fields.flatMap(([field, value]) => [" ", element("i", `${field}=`), value]);
  const node = element("span", element("b", name), ...parts);
  node.className = "component";
  return node;
}

function show(state) {
  byId("program").textContent = state.program;
  byId("summary").textContent = `tick ${state.tick} at ${state.tick_rate} Hz · ` +
    `${state.entity_count} entities · ${state.clients.length} clients · ${state.late_ticks} late ticks`;
  showPlots(state);
  showShares("systems", ["System", "µs a tick", "Share"], state.systems, (s) => s.mean_us, 1);
  showShares("fields", ["Field", "Bits a record", "Share"],
             state.fields.sort((a, b) => b.bits - a.bits), (field) => field.bits, 2);

  fillTable("clients", ["Name", "Round trip", "Loss", "Sees", "Sent"], state.clients.map((c) =>
    [c.name, `${c.round_trip_ms.toFixed(0)} ms`, `${(c.loss * 100).toFixed(1)}%`, c.visible,
     `${(c.bytes_sent / 1000).toFixed(0)} kB`]));

  byId("matches").textContent = `showing ${state.entities.length} of ${state.matches}`;
  fillTable("entities", [], state.entities.map((entity) =>
    [`${entity.id} ${entity.name}`, element("div", ...entity.components.map(component))]));
}

async function refresh() {
  const token = byId("token").value;
  const response = await fetch(`state?filter=${encodeURIComponent(byId("filter").value)}`,
                               { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) byId("login").hidden = false;
  if (response.status === 401 && !token) return "This server asks for its token.";
  if (!response.ok) return response.text();

  byId("login").hidden = true;
  const state = await response.json();
  show(state);
  return state.filter_problem;
}

async function poll() {
  byId("problem").textContent = await refresh().catch(() => "The server does not answer.");
  setTimeout(poll, POLL_MS);
}

// A browser never sends the fragment, so a link can carry the token: /#token=...&filter=...
const link = new URLSearchParams(location.hash.slice(1));
byId("token").value = link.get("token") ?? "";
byId("filter").value = link.get("filter") ?? "";
poll();
