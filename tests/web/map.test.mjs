// The map that the viewer and the inspector share, on a canvas that notes what is drawn.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const source = readFileSync(new URL("../../common/web/map.js", import.meta.url), "base64");
const { MapView } = await import(`data:text/javascript;base64,${source}`);
Object.assign(globalThis, { devicePixelRatio: 1, ResizeObserver: class { observe() {} } });

// A unit is a pixel at first.
const markers = [[0, "Ada"], [10, "Bo"], [200, "Cy"]].map(([x, id]) => ({ id, x, y: 0, kind: "Crew", label: id }));

function openMap() {
  const labels = new Map(), listeners = {}, picks = [];
  const pen = {
    scale: () => labels.clear(),
    measureText: () => ({ width: 30 }),
    fillText: (text, x) => markers.some(({ id }) => id === text) && labels.set(text, x),
    fillRect() {}, beginPath() {}, arc() {}, fill() {}, stroke() {},
  };
  const canvas = {
    clientWidth: 264, clientHeight: 200, style: {}, getContext: () => pen, setPointerCapture() {},
    addEventListener: (type, listener) => { listeners[type] = listener; },
  };
  const map = new MapView(canvas, (marker) => picks.push(marker?.id));
  map.show({ markers });
  const finger = (type, pointerId, offsetX) => listeners[`pointer${type}`]({ button: 0, pointerId, offsetX, offsetY: 100 });
  return { map, labels, picks, finger };
}

test("labels do not cover each other, and the selected marker keeps its own", () => {
  const { map, labels } = openMap();
  assert.deepEqual([...labels.keys()], ["Ada", "Cy"]);
  map.show({ markers, selected: "Bo" });
  assert.deepEqual([...labels.keys()], ["Bo", "Cy"]);
});

test("a pinch zooms about the other finger, and picks nothing", () => {
  const { labels, picks, finger } = openMap();
  const ada = labels.get("Ada");
  finger("down", 1, 32);
  finger("down", 2, 52);
  finger("move", 2, 112);
  finger("up", 2, 112);
  finger("up", 1, 32);
  assert.deepEqual([...labels], [["Ada", ada], ["Bo", ada + 40]]);

  finger("down", 3, 72);
  finger("up", 3, 72);
  assert.deepEqual(picks, ["Bo"]);
});
