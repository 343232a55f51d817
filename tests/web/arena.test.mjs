// Arena in the page, against the native server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { built, compressedSize, exportTick, pageTest, root, run, startWebServer, temp, until } from "./support.mjs";

const files = ["index.html", "page.css", "page.js", "arena.js", "arena.wasm"].map((name) => built(`site/${name}`));
const DIRECTIONS = [["d", 0, 1], ["s", 1, 1], ["a", 0, -1], ["w", 1, -1]]; // key, axis, sign
const startArena = (stage, ...flags) => startWebServer(stage, "arena-server", built("site"), "--map-size", 1536, ...flags);
const describe = (tab) => tab.evaluate("describeArena()");
const awaitState = (tab, what, check) => until(what, async () => {
  const state = await describe(tab);
  return check(state) && state;
});
const awaitLobby = (tab) => until("the lobby", () => tab.evaluate("globalThis.describeArena !== undefined"));
const awaitTitle = (tab, pattern) => until(pattern, async () => pattern.exec(await tab.evaluate("document.title")));
const placeOf = ({ mirror, body }) => ["x", "y"].map((axis) => Number(mirror[body]?.[`Transform.at.${axis}`]));

/** Without a GPU, filling pixels takes most of a busy machine, so WebGL does it only for screenshots. */
const setPainting = (tab, on) => tab.evaluate(`{
  const gl = canvas.getContext("webgl");
  for (const name of gl ? ["clear", "drawArrays"] : []) ${on ? "delete gl[name]" : "gl[name] = () => {}"};
}`);

async function screenshot(stage, tab, name) {
  await setPainting(tab, true);
  await tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
  await stage.shoot(tab, name);
  await setPainting(tab, false);
}

async function join(stage, url, name) {
  const tab = await stage.open(url, 850, 480);
  await awaitLobby(tab);
  await setPainting(tab, false);
  await tab.call("Input.insertText", { text: name });
  await tab.click("#play");
  return tab;
}

const awaitBody = (tab) => awaitState(tab, "a fighter", (state) => state.body !== undefined && state.ticksPredicted > 0);

/** Holds keys in turn, since a wall may be in the way, until the server has moved the fighter. */
async function walk(tab) {
  for (const [key, axis, sign] of [...DIRECTIONS, ...DIRECTIONS, ...DIRECTIONS]) {
    const start = await describe(tab);
    await tab.key("keyDown", key);
    const end = await awaitState(tab, "a second", ({ tick }) => tick > start.tick + 60);
    await tab.key("keyUp", key);
    if (sign * (placeOf(end)[axis] - placeOf(start)[axis]) > 30) return;
  }
  assert.fail("no key moved the fighter");
}

async function shoot(tab) {
  const { shots } = await describe(tab), at = await tab.point("#canvas", 0.8, 0.3);
  await tab.mouse("mouseMoved", at);
  await tab.mouse("mousePressed", at);
  await awaitState(tab, "shots", (state) => state.shots > shots + 2);
  await tab.mouse("mouseReleased", at);
}

test("arena is at most 1 MB compressed", (t) => {
  t.diagnostic(`${compressedSize(...files)} bytes`);
  assert.ok(compressedSize(...files) <= 1000000);
});

pageTest("it plays a recording from a link or a dropped file, and fits the window", async (stage) => {
  const match = temp("match.twr");
  run("arena-server", "--bind", "127.0.0.1", "--port", 0, "--unpaced", "--ticks", 600, "--npcs", 12, "--map-size", 1536, "--record", match);
  const tab = await stage.open(`${await stage.serve(...files, match)}index.html#replay=match.twr`, 900, 500);
  await awaitTitle(tab, /^Arena replay/);
  await tab.press("End");
  await awaitTitle(tab, /paused at tick 600/);
  await tab.resize(1100, 620);
  await until("the new size", () => tab.evaluate("canvas.width === 1100 && canvas.height === 620"));
  await stage.shoot(tab, "arena-replay");

  await tab.resize(390, 844, true);
  await tab.drop(`${root}tests/formats/recording-1.twr`);
  await tab.awaitText("#message", /Cannot open the recording\s+recording-1\.twr is not a recording of arena/);
  await stage.shoot(tab, "arena-lobby-phone");
  await tab.drop(match);
  await awaitTitle(tab, /^Arena replay/);
  await stage.shoot(tab, "arena-replay-phone");
  await tab.press("Escape");
  await tab.awaitText("#play", /Play/);

  await tab.click("#play"); // this site takes no WebSocket
  await tab.awaitText("#message", /Cannot join\s+cannot connect to 127\.0\.0\.1:\d+/);
});

pageTest("a player moves, shoots and chats among ENet bots, and its mirror is the server's", async (stage) => {
  const match = temp("mixed.twr");
  const { server, address, url } = await startArena(stage, "--npcs", 0, "--record", match);
  const tab = await join(stage, url, "Ada");
  await awaitBody(tab);
  await walk(tab);
  const bots = stage.start("arena-client", address, "--bots", 3);
  await server.await(/Bot/);
  await shoot(tab);

  await tab.press("Enter");
  await tab.call("Input.insertText", { text: "привет, wasd" });
  await tab.press("Enter");
  await server.await(/привет, wasd/);
  await screenshot(stage, tab, "arena");

  const samples = [];
  while (samples.length < 3)
    samples.push(await awaitState(tab, "a whole tick", ({ complete, tick }) => complete && tick > (samples.at(-1)?.tick ?? 0) + 20));
  assert.equal(await server.stop(), 0);
  await tab.awaitText("#message", /Game over/);
  await bots.stop();

  for (const { tick, body, mirror } of samples) {
    const rows = exportTick(match, tick).filter(({ entity }) => entity in mirror); // the rest are out of its sight
    assert.deepEqual(Object.keys(mirror), rows.map(({ entity }) => entity));
    assert.equal(rows[0].tick, `${tick}`);
    assert.ok(body === undefined || mirror[body]["Transform.at.x"]);
    const cells = rows.flatMap((row) => Object.entries(mirror[row.entity]).map(([name, text]) => ({ name, text, expected: row[name].replace(/^'/, "") })))
      .filter(({ name, expected }) => expected || !/\[\d+\]/.test(name)); // but for the unused slots of lists
    assert.ok(cells.length > 50);
    for (const { name, text, expected } of cells)
      assert.ok(text === expected || Math.fround(text) === Math.fround(expected), `${name} at ${tick}: ${text}, not ${expected}`);
  }
});

// A busy machine stalls the page, whose inputs then come late. A wrong prediction would show in every visit.
pageTest("alone on a clean link it is never corrected", async (stage) => {
  const { url } = await startArena(stage, "--npcs", 0);
  const tab = await join(stage, url, "Ada"), corrections = [];
  while (corrections.length < 6) {
    await awaitBody(tab);
    await walk(tab);
    await shoot(tab);
    await walk(tab);
    const state = await describe(tab);
    assert.ok(state.ticksPredicted > 60);
    if (state.corrections === 0) return;

    corrections.push(state.corrections);
    await tab.press("Escape");
    await tab.awaitText("#play", /Play/);
    await tab.click("#play");
  }
  assert.fail(`corrections in each visit: ${corrections}`);
});

pageTest("a tab that was hidden, stalled or cut off goes on as the same player", async (stage) => {
  const { server, url } = await startArena(stage, "--npcs", 4);
  const link = await stage.forward(url);
  const tab = await join(stage, link.url, "Ada");
  const { player } = await awaitBody(tab);

  await stage.open("about:blank");
  await until("it to be hidden", () => tab.evaluate("document.hidden"));
  const hidden = await describe(tab);
  await awaitState(tab, "ticks while it is hidden", ({ tick }) => tick > hidden.tick + 120);
  await tab.call("Page.bringToFront");

  const { tick: stalled } = await tab.evaluate("(() => { const state = describeArena(); for (const end = Date.now() + 5000; Date.now() < end;); return state; })()");
  await awaitState(tab, "the present", ({ tick, shownTick }) => tick > stalled + 200 && shownTick > tick - 30);

  const before = await describe(tab);
  link.cut();
  const back = await awaitState(tab, "a new connection", (state) => state.body !== undefined && link.sockets() > 1 && state.ticksPredicted < before.ticksPredicted);
  assert.equal(back.player, player);
  await shoot(tab);

  await server.stop("SIGKILL");
  await tab.awaitText("#message", /Disconnected\s+\S/);
});

pageTest("a refusal and a kick say why, and a spectator watches", async (stage) => {
  const { server, url } = await startArena(stage, "--npcs", 8, "--password", "sesame", "--spectators");
  const tab = await join(stage, url, "Ada");
  await tab.awaitText("#message", /Cannot join\s+.*password/);
  await stage.shoot(tab, "arena-refused");

  await tab.click("#password");
  await tab.call("Input.insertText", { text: "sesame" });
  await tab.click("#play");
  const { player } = await awaitBody(tab);
  server.type(`kick ${player} <b>rude</b>`);
  await tab.awaitText("#message", /Disconnected\s+.*<b>rude<\/b>/);

  await tab.click("#spectate");
  const { body } = await awaitState(tab, "the fighters", ({ mirror }) => Object.values(mirror).filter((entity) => entity["Profile.name"]).length >= 8);
  assert.equal(body, undefined);
  await screenshot(stage, tab, "arena-spectator");
});
