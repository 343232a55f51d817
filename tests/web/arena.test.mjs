// Arena in the page, against arena-server in real time. These wait for conditions; stepped.test.mjs has all
// that depends on timing.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { test } from "node:test";
import { checkMirrors, describe, DIRECTIONS, distanceMoved, openArena, screenshot } from "./arena.mjs";
import { built, compressedSize, pageTest, root, run, startWebServer, temp, until } from "./support.mjs";

const files = readdirSync(built("site")).filter((name) => name !== "viewer.html").map((name) => built(`site/${name}`));
const startArena = (stage, ...flags) => startWebServer(stage, "arena-server", built("site"), "--map-size", 1536, ...flags);
const awaitState = (tab, what, check) => until(what, async () => {
  const state = await describe(tab);
  return check(state) && state;
});
const awaitTitle = (tab, pattern) => until(pattern, async () => pattern.exec(await tab.evaluate("document.title")));
const fighterCount = ({ mirror }) => Object.values(mirror).filter(({ Profile }) => Profile).length;

/** Clicks the lobby's button until `check` holds, since on a very slow machine joining times out. */
const enter = (tab, button, check) => until(async () => `the outcome of ${button}: ${await tab.text()}`, async () => {
  const outcome = await check(await describe(tab));
  if (!outcome && await tab.text(button)) await tab.click(button);
  return outcome;
});
const play = (tab) => enter(tab, "#play", (state) => state.body !== undefined && state.ticksPredicted > 0 && state);

/** Holds keys in turn, since a wall may be in the way, until the server has moved the fighter. */
function walk(tab) {
  let turn = 0;
  return until("a key to move the fighter", async () => {
    const [key, axis, sign] = DIRECTIONS[turn++ % DIRECTIONS.length], start = await describe(tab);
    const hasMoved = (state) => sign * distanceMoved(start, state, axis) > 30;
    await tab.key("keyDown", key);
    const end = await awaitState(tab, "a second", (state) => hasMoved(state) || !(state.ticksPredicted <= start.ticksPredicted + 60));
    await tab.key("keyUp", key);
    return hasMoved(end);
  });
}

/** In the page: keeps the state of each frame that has a complete tick. */
function sampleFrames() {
  const state = globalThis.describeArena(), samples = globalThis.samples ??= [];
  if (state.complete && state.tick !== samples.at(-1)?.tick && samples.length < 300) samples.push(state);
  requestAnimationFrame(sampleFrames);
}

const recording = temp("match.twr");
run("arena-server", "--bind", "127.0.0.1", "--port", 0, "--unpaced", "--ticks", 600, "--npcs", 12, "--map-size", 1536, "--record", recording);

test("arena is at most 1 MB compressed", (t) => {
  t.diagnostic(`${compressedSize(...files)} bytes`);
  assert.ok(compressedSize(...files) <= 1000000);
});

pageTest("it plays a recording from a link or a dropped file, and fits the window", async (stage) => {
  const tab = await openArena(stage, `${await stage.serve(...files, recording)}index.html#replay=match.twr`);
  await awaitTitle(tab, /^Arena replay/);
  await tab.press("End");
  await awaitTitle(tab, /paused at tick 600/);
  await tab.resize(1100, 620);
  await until("the new size", () => tab.evaluate("canvas.width === 1100 && canvas.height === 620"));
  await screenshot(stage, tab, "arena-replay");

  await tab.resize(390, 844, true);
  await tab.drop(`${root}tests/formats/recording-1.twr`);
  await tab.awaitText("#message", /Cannot open the recording\s+recording-1\.twr is not a recording of arena/);
  await stage.shoot(tab, "arena-lobby-phone");
  await tab.drop(recording);
  await awaitTitle(tab, /^Arena replay/);
  await tab.press("End");
  await awaitTitle(tab, /paused at tick 600/);
  await tab.click("#canvas", 0.9, 0.95); // on the timeline
  await awaitTitle(tab, /paused at tick 5/);
  await tab.click("#pause");
  await awaitTitle(tab, /^Arena replay($|, paused at tick 600)/);
  await until("a phone's size", () => tab.evaluate("canvas.width === 2 * 390 && canvas.height === 2 * 844"));
  await screenshot(stage, tab, "arena-replay-phone");
  await tab.click("#leave");
  await tab.awaitText("#play", /Play/);

  await tab.click("#play"); // this site takes no WebSocket
  await tab.awaitText("#message", /Cannot join\s+.*127\.0\.0\.1:\d+/);
});

pageTest("a player moves, shoots and chats among ENet bots, and its mirror is the server's", async (stage, test) => {
  const match = temp("mixed.twr");
  const { server, address, url } = await startArena(stage, "--npcs", 0, "--record", match);
  const tab = await openArena(stage, url);
  await tab.call("Input.insertText", { text: "Ада" });
  const { body } = await play(tab);
  const bots = stage.start("arena-client", address, "--bots", 3);
  await awaitState(tab, "the bots", (state) => fighterCount(state) >= 4);
  await tab.evaluate(`(${sampleFrames})()`);
  await walk(tab);

  const at = await tab.point("#canvas", 0.8, 0.3);
  await tab.mouse("mouseMoved", at);
  await tab.mouse("mousePressed", at);
  await awaitState(tab, "the server to fire its rifle", ({ mirror }) =>
    Object.entries(mirror).some(([id, { Weapon }]) => id.startsWith(`${body}:`) && Number(Weapon?.rifle_tick) > 0));
  await tab.mouse("mouseReleased", at);

  await tab.press("Enter");
  await tab.call("Input.insertText", { text: "привет, wasd" });
  await tab.press("Enter");
  await server.await(/\(Ада\) says: привет, wasd/);
  await until("enough complete ticks", () => tab.evaluate("samples.length >= 30"));
  const samples = await tab.evaluate("samples");
  await screenshot(stage, tab, "arena");

  assert.equal(await server.stop(), 0);
  await tab.awaitText("#message", /Game over/);
  await bots.stop();
  test.diagnostic(`${samples.length} ticks compared`);
  checkMirrors(match, samples);
});

pageTest("a refusal and a kick say why, and a spectator watches, in a hidden tab too", async (stage) => {
  const { server, url } = await startArena(stage, "--npcs", 8, "--password", "sesame", "--spectators");
  const tab = await openArena(stage, url);
  await enter(tab, "#play", async () => /Cannot join\s+.*password/.test(await tab.text("#message")));
  await stage.shoot(tab, "arena-refused");

  await tab.click("#password");
  await tab.call("Input.insertText", { text: "sesame" });
  const { player } = await play(tab);
  server.type(`kick ${player} <b>rude</b>`);
  await tab.awaitText("#message", /Disconnected\s+.*<b>rude<\/b>/);

  const { body } = await enter(tab, "#spectate", (state) => fighterCount(state) >= 8 && state);
  assert.equal(body, undefined);
  await screenshot(stage, tab, "arena-spectator");

  await stage.open("about:blank");
  await until("it to be hidden", () => tab.evaluate("document.hidden"));
  const hidden = await awaitState(tab, "a tick", ({ tick }) => tick);
  await awaitState(tab, "ticks while it is hidden", ({ tick }) => tick > hidden.tick + 30);
  await tab.call("Page.bringToFront");
  await tab.resize(390, 844, true);
  await screenshot(stage, tab, "arena-spectator-phone");
});

pageTest("a link spectates a recording that tickwire-replay serves", async (stage) => {
  const server = stage.start("tickwire-replay", "serve", recording, "--speed", 0.05, "--port", 0, "--web", "127.0.0.1:0", "--web-root", built("site"));
  const [url] = await server.await(/http:\/\/127\.0\.0\.1:\d+/);
  const tab = await openArena(stage, `${url}/#spectate`);
  assert.ok(await tab.evaluate("lobby.hidden || detail.textContent !== ''"));
  await enter(tab, "#spectate", (state) => fighterCount(state) === 12);
});

// Threads and buffers take memory as each is first used, but a leak would show in every round. The listener's
// own suite counts the heap to the byte.
pageTest("junk on the web port leaves the server's memory level, and a player can join", async (stage, test) => {
  const { server, url } = await startArena(stage, "--npcs", 0), { host, port } = new URL(url);
  const CONNECTIONS = 500, MOST_ROUNDS = 30, LEVEL_KIB = 200; // a round is 5 MB of junk
  const upgrade = `GET /play HTTP/1.1\r\nHost: ${host}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n` +
                  "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
  const sendJunk = (i) => new Promise((closed) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {}).on("close", closed).resume();
    const end = () => socket.end(randomBytes(i * 37 % 20000));
    socket.write(["", upgrade.slice(0, i % upgrade.length), upgrade][i % 3]);
    if (i % 3 === 2) socket.once("data", end);
    else end();
  });
  const residentKib = () => Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))[1]);

  const sizes = [residentKib()];
  do {
    assert.ok(sizes.length <= MOST_ROUNDS, `it went on growing: ${sizes} KiB`);
    await Promise.all([0, 1, 2, 3].map(async (lane) => {
      for (let i = lane; i < CONNECTIONS; i += 4) await sendJunk(i);
    }));
    sizes.push(residentKib());
  } while (sizes.at(-1) - sizes.at(-2) > LEVEL_KIB);
  test.diagnostic(`${sizes} KiB`);
  await play(await openArena(stage, url));
});
