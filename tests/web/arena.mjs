// What the suites of arena's page share.
import assert from "node:assert/strict";
import { exportTicks, until } from "./support.mjs";

/** Each is a key, the axis that it moves along, and the sign. */
export const DIRECTIONS = [["d", "at.x", 1], ["s", "at.y", 1], ["a", "at.x", -1], ["w", "at.y", -1]];

export const describe = (tab) => tab.evaluate("describeArena()");
export const fighterOf = ({ mirror, body }) => Object.entries(mirror).find(([id]) => id.startsWith(`${body}:`))?.[1];
export const distanceMoved = (from, to, axis) => fighterOf(to)?.Transform[axis] - fighterOf(from)?.Transform[axis];

/** In the page. Without a GPU, filling pixels takes most of a machine, so WebGL does it only for screenshots. */
function paintOnRequest() {
  for (const name of ["clear", "drawArrays"]) {
    const paint = WebGLRenderingContext.prototype[name];
    WebGLRenderingContext.prototype[name] = function (...values) {
      if (globalThis.painting) paint.apply(this, values);
    };
  }
}

export async function openArena(stage, url, options = {}) {
  const tab = await stage.open(url, { width: 850, height: 480, ...options, scripts: [paintOnRequest, ...options.scripts ?? []] });
  await until("the lobby", () => tab.evaluate("globalThis.describeArena !== undefined"));
  return tab;
}

/** `draw` has the page draw a frame. */
export async function screenshot(stage, tab, name, draw = () => tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")) {
  await tab.evaluate("painting = true");
  await draw();
  await stage.shoot(tab, name);
  await tab.evaluate("painting = false");
}

/** The page gives text, with the unused slots of lists, and the export gives JSON's values. */
function comparable(components) {
  const isUnused = (fields, name) => Number(/\[(\d+)\]/.exec(name)?.[1]) >= Number(fields[name.replace(/\[.*/, ".count")]);
  const valueOf = (value) => (value === null || value === "" ? 0 : Number.isNaN(Number(value)) ? value : Math.fround(Number(value)) + 0);
  return Object.fromEntries(Object.entries(components).map(([type, fields]) => [type, Object.fromEntries(
    Object.entries(fields).filter(([name]) => !isUnused(fields, name)).map(([name, value]) => [name, valueOf(value)]))]));
}

/** In each state the mirror has the recording's entities, components and values, no more and no fewer. */
export function checkMirrors(recording, states) {
  const rows = exportTicks(recording, states[0].tick, states.at(-1).tick);
  for (const { tick, player, mirror } of states) {
    const expected = {}, actual = {};
    for (const { entity, generation, owner, components } of rows.filter((row) => row.tick === tick)) {
      const seen = comparable(components);
      if (owner !== player) delete seen.Weapon; // the schema's only owner_only
      if (Object.keys(seen).length) expected[`${entity}:${generation}`] = seen;
    }
    for (const [id, components] of Object.entries(mirror)) actual[id] = comparable(components);
    assert.deepEqual({ tick, mirror: actual }, { tick, mirror: expected });
  }
}
