// All of arena's page that depends on timing. Times are in the ticks of a stepped match.
import assert from "node:assert/strict";
import { checkMirrors, DIRECTIONS, distanceMoved, fighterOf } from "./arena.mjs";
import { RATE, SteppedMatch } from "./stepped_match.mjs";
import { pageTest, until } from "./support.mjs";

/** Holds each direction's key in turn. A wall may stop one of two that are opposite, but not both. */
async function walk(match, page, { ticks = 15, each, eventOf = () => ({}) } = {}) {
  const moved = { "at.x": 0, "at.y": 0 };
  for (const [key, axis, sign] of DIRECTIONS) {
    const start = page.state;
    await page.tab.key("keyDown", key, eventOf(key));
    await match.run(ticks, each);
    await page.tab.key("keyUp", key, eventOf(key));
    moved[axis] = Math.max(moved[axis], sign * distanceMoved(start, page.state, axis));
  }
  assert.ok(moved["at.x"] > 15 && moved["at.y"] > 15, `the keys moved it by ${JSON.stringify(moved)}`);
}

async function holdFire(page, during) {
  const { shots } = page.state, at = await page.tab.point("#canvas", 0.8, 0.3);
  await page.tab.mouse("mouseMoved", at);
  await page.tab.mouse("mousePressed", at);
  await during();
  await page.tab.mouse("mouseReleased", at);
  assert.ok(page.state.shots >= shots + 2);
}

pageTest("alone on a clean link it is never corrected", async (stage) => {
  const match = await SteppedMatch.start(stage, "alone"), page = await match.play(await match.open());
  const states = [], each = () => states.push(page.state);
  await walk(match, page, { ticks: 45, each });
  await holdFire(page, () => walk(match, page, { ticks: 30, each }));
  await match.run(RATE / 2, each);
  assert.ok(page.state.ticksPredicted > 5 * RATE);
  assert.equal(page.state.corrections, 0);
  assert.ok(states.every(({ complete, tick, serverTick }) => complete && tick === serverTick));

  // The count does see an input that is lost.
  await page.tab.evaluate("stepping.muted = true");
  await page.tab.mouse("mousePressed", await page.tab.point("#canvas"));
  await match.runUntil("a correction", RATE / 2, () => page.state.corrections > 0);

  await match.end();
  checkMirrors(match.recording, states);
});

pageTest("a browser that stops reading for 5 s is soon back in the present, and another notices nothing", async (stage, test) => {
  const match = await SteppedMatch.start(stage, "stalled"), browser = stage.startBrowser();
  const slow = await match.play(await match.open({ browser })), other = await match.play(await match.open());
  await match.run(RATE);

  const calm = other.state, states = [];
  const checkOther = () => {
    const { tick, complete, corrections, framesStarved } = other.state;
    assert.deepEqual([tick, complete, corrections, framesStarved], [match.tick, 1, 0, calm.framesStarved]);
  };
  const lag = () => match.tick - Math.min(slow.state.tick, slow.state.shownTick);
  async function recover(what) {
    const ticks = await match.runUntil("the present", RATE / 2, () => checkOther() ?? lag() <= RATE / 2);
    test.diagnostic(`${what}: back after ${ticks} ticks`);
    await match.run(RATE, () => {
      checkOther();
      assert.ok(lag() <= RATE / 2);
      if (slow.state.complete) states.push(slow.state);
    });
    assert.ok(slow.state.complete && slow.state.sockets === 1);
  }

  // All of its processes stop, so nothing reads the socket or answers a ping.
  const { received } = slow.state;
  slow.runs = false;
  browser.signal("SIGSTOP");
  await walk(match, other, { ticks: 5 * RATE / 4, each: checkOther });
  browser.signal("SIGCONT");
  slow.runs = true;
  slow.draws = false;
  await match.run(1);
  const backlog = slow.state.received - received;
  test.diagnostic(`${backlog} messages waited for it`);
  assert.ok(backlog <= RATE / 2);
  slow.draws = true;
  await recover("stopped");

  // Only the game stops, and the browser goes on answering for it.
  slow.draws = false;
  await walk(match, other, { ticks: 5 * RATE / 4, each: checkOther });
  slow.draws = true;
  await recover("without frames");

  await walk(match, slow);
  await match.end();
  checkMirrors(match.recording, states);
});

pageTest("a tab that was hidden, frozen or cut off goes on as the same player", async (stage) => {
  const match = await SteppedMatch.start(stage, "returning"), browser = stage.startBrowser();
  const page = await match.play(await match.open({ browser })), { player, body } = page.state;
  const PAST_TIMEOUT = 12 * RATE;
  async function expectBack(sockets) {
    await match.runUntil("the fighter", 2 * RATE, () => page.state.sockets === sockets && page.state.tick === match.tick && page.state.body !== undefined);
    assert.deepEqual([page.state.player, page.state.body], [player, body]);
    await holdFire(page, () => match.run(RATE / 2));
  }

  await stage.open("about:blank", { browser });
  await until("it to be hidden", () => page.tab.evaluate("document.hidden"));
  page.draws = false;
  await match.run(PAST_TIMEOUT, () => { page.runs = match.tick % 6 === 0; });
  assert.ok(match.tick - page.state.tick <= RATE / 2);
  await page.tab.call("Page.bringToFront");
  await until("it to be seen", () => page.tab.evaluate("!document.hidden"));
  page.runs = page.draws = true;
  await expectBack(1);

  page.runs = false;
  browser.signal("SIGSTOP");
  await match.run(PAST_TIMEOUT);
  browser.signal("SIGCONT");
  page.runs = true;
  await expectBack(2);

  await page.tab.evaluate("stepping.cut()");
  await expectBack(3);

  await match.server.stop("SIGKILL");
  await match.run(RATE / 4);
  await page.tab.resize(390, 844, true);
  await match.screenshot(page, "arena-reconnecting-phone");
  await match.runUntil("the lobby", 60, async () => (match.tick += RATE) && page.tab.text("#message"));
  assert.match(await page.tab.text("#message"), /Disconnected\s+\S/);
});

pageTest("an input method writes names and chat, and does not swallow the movement keys", async (stage) => {
  const match = await SteppedMatch.start(stage, "composed"), page = await match.open(), { tab } = page;
  const TAKEN = { key: "Process", windowsVirtualKeyCode: 229, text: "" }; // a key that the input method has seen
  async function compose(key, text) {
    await tab.key("keyDown", key, TAKEN);
    await tab.call("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
    await match.run(10);
    await tab.key("keyUp", key);
  }
  const chatLine = () => tab.evaluate("chat.hidden ? null : line.value");

  await tab.evaluate(`{
    const pen = CanvasRenderingContext2D.prototype, fill = pen.fillText;
    globalThis.drawn = [];
    pen.fillText = function (...values) { drawn.push(values[0]); fill.apply(this, values); };
  }`);
  await compose("w", "わた"); // and the click ends it
  await match.play(page);
  assert.ok(Object.values(page.state.mirror).some(({ Profile }) => Profile?.name === "わた"));
  await walk(match, page, { eventOf: () => TAKEN });
  await walk(match, page, { eventOf: (key) => ({ key: { w: "ц", a: "ф", s: "ы", d: "в" }[key], windowsVirtualKeyCode: 0 }) });

  // The chat line takes the keys, with one that was down, and the composition takes its own Enter.
  await tab.key("keyDown", "d");
  await tab.press("Enter");
  await match.run(RATE / 2);
  const resting = fighterOf(page.state).Transform;
  for (const [key, text] of [["w", "ｗ"], ["a", "わ"], ["s", "わｓ"], ["d", "わｓｄ"]]) await compose(key, text);
  await tab.key("keyDown", "Enter", TAKEN);
  await tab.call("Input.insertText", { text: "こんにちは, привет, γειά. This line is too long for a phone." });
  await tab.key("keyUp", "Enter");
  assert.match(await chatLine(), /^こんにちは, /);
  assert.deepEqual(fighterOf(page.state).Transform, resting);
  await tab.press("Enter");
  assert.equal(await chatLine(), null);
  await walk(match, page);
  assert.match(`${await tab.evaluate("drawn")}`, /わた.*こんにちは, привет, γειά/); // with the browser's fonts

  // A composition that is left half way.
  await tab.press("Enter");
  await compose("a", "あ");
  await match.screenshot(page, "arena-chat");
  await tab.click("#canvas");
  await walk(match, page, { eventOf: () => TAKEN });

  await tab.resize(390, 844, true);
  await match.screenshot(page, "arena-chat-phone");
});
