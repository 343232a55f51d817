// The page that plays any game's recording.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { built, compressedSize, exportTicks, pageTest, root, run, temp, until } from "./support.mjs";

const page = built("site/viewer.html"), match = temp("match.twr"), version1 = `${root}tests/formats/recording-1.twr`;
const LOOPBACK = ["--bind", "127.0.0.1", "--port", 0];
run("arena-server", ...LOOPBACK, "--unpaced", "--ticks", 1800, "--npcs", 12, "--map-size", 1536, "--seed", 5, "--record", match);

const shownTick = async (tab) => Number((await tab.awaitText("#time", /tick (\d+)/))[1]);
const awaitReady = (tab) => until("the page", () => tab.evaluate("document.getElementById('file')?.disabled === false"));

/** The inspected entity is where the native tool says that it was. */
async function checkInspected(tab, path, component) {
  const [index] = (await tab.evaluate("picker.value")).split(":"), tick = await shownTick(tab);
  const place = exportTicks(path, tick).find(({ entity }) => entity === Number(index)).components[component];
  const [, x, y] = await tab.awaitText("#components", /at\.x=(\S+) at\.y=(\S+)/);
  assert.deepEqual([x, y].map(Number), [place["at.x"], place["at.y"]]);
}

test("the viewer is at most 300 kB compressed", (t) => {
  t.diagnostic(`${compressedSize(page)} bytes`);
  assert.ok(compressedSize(page) <= 300000);
});

pageTest("it plays arena's recording from a link, seeks both ways, and links to a moment", async (stage) => {
  const site = await stage.serve(page, match);
  const tab = await stage.open(`${site}viewer.html#file=match.twr`);
  await until("it to play", async () => await shownTick(tab) > 10);
  await tab.press(","); // which pauses, even if it has reached the end
  await tab.awaitText("#types", /Kill \(\d+\)/);

  const fighter = exportTicks(match, 1).find(({ components }) => components.Health);
  await tab.evaluate(`picker.value = "${fighter.entity}:${fighter.generation}"; picker.dispatchEvent(new Event("change"))`);
  for (const share of [0.8, 0.2, 0.5]) {
    await tab.click("#seek", share);
    assert.ok(Math.abs(await shownTick(tab) - share * 1800) < 30);
    await checkInspected(tab, match, "Transform");
  }

  const before = await shownTick(tab);
  await tab.click("#events .coming");
  assert.ok(await shownTick(tab) > before);
  await stage.shoot(tab, "viewer");

  const [tick, components] = [await shownTick(tab), await tab.text("#components")];
  const other = await stage.open(await tab.evaluate("document.getElementById('link').href"));
  assert.equal(await shownTick(other), tick);
  assert.equal(await other.text("#components"), components);

  await other.resize(390, 844, true);
  assert.equal(await other.evaluate("document.documentElement.scrollWidth"), 390);
  await stage.shoot(other, "viewer-phone");
});

pageTest("from a disk it opens the tutorial's recording, where a click inspects, and version 1", async (stage) => {
  run("coins-server", ...LOOPBACK, "--unpaced", "--ticks", 60, "--record", temp("coins.twr"));
  const tab = await stage.open(`file://${page}#tick=30`);
  await awaitReady(tab);
  await tab.drop(temp("coins.twr"));
  assert.equal(await shownTick(tab), 30);
  await tab.click("#map"); // the lone coin is in the middle
  await checkInspected(tab, temp("coins.twr"), "Place");

  await tab.drop(version1);
  await tab.awaitText("#summary", /recording-1\.twr/);
  await tab.click("#seek", 0.999);
  await tab.awaitText("#play", /Play/);
  const last = await shownTick(tab);
  await tab.click("#seek", 0.001);
  assert.ok(await shownTick(tab) < last);
  await tab.evaluate(`picker.value = "1:1"; picker.dispatchEvent(new Event("change"))`);
  await checkInspected(tab, version1, "Body");
});

pageTest("a damaged or foreign file gets a message, and the next one opens", async (stage) => {
  const bytes = readFileSync(match), middle = bytes.length >> 1;
  const site = await stage.serve(page);
  const tab = await stage.open(`${site}viewer.html#file=missing.twr`);
  await tab.awaitText("#problem", /missing\.twr.*404/);

  for (const [name, content, message] of [
    ["picture.twr", readFileSync(`${root}docs/arena.png`), /Cannot open picture\.twr: .*not a .*recording/],
    ["empty.twr", "", /Cannot open empty\.twr: ./],
    ["head.twr", Buffer.from(bytes).fill(7, 40, 60), /Cannot open head\.twr: .*damaged/],
    ["short.twr", bytes.subarray(0, middle), /cut short/],
    ["holed.twr", Buffer.from(bytes).fill(7, middle, middle + 20), /damaged: some parts/],
  ]) {
    writeFileSync(temp(name), content);
    await tab.drop(temp(name));
    await tab.awaitText("#problem", message);
  }
  await tab.drop(match);
  await tab.awaitText("#summary", /match\.twr/);
  assert.equal(await tab.text("#problem"), "");

  await tab.evaluate(`location.hash = "file=${site.replace("127.0.0.1", "localhost")}match.twr"`);
  await tab.awaitText("#problem", /own site/);
});

pageTest("a player named <script> stays text", async (stage) => {
  const server = stage.start("arena-server", ...LOOPBACK, "--npcs", 0, "--record", temp("named.twr"));
  const [, address] = await server.await(/listening on (\S+)/);
  const bot = stage.start("arena-client", address, "--headless", "--name", "<script>alert(1)</script><img>");
  await server.await(/<script>/);
  const later = stage.start("arena-client", address, "--headless", "--ticks", 20, "--name", "later");
  await server.await(/later.* left/);
  await server.stop();
  await Promise.all([bot.stop(), later.stop()]);

  const tab = await stage.open(`file://${page}#tick=1000000`);
  await awaitReady(tab);
  await tab.drop(temp("named.twr"));
  await shownTick(tab);
  assert.ok(await tab.evaluate(`[...picker.options].some((o) => o.text.endsWith(" <script>alert(1)</script><img>"))`));
  await tab.evaluate(`picker.value = [...picker.options].find((o) => o.text.includes("Profile")).value;
                      picker.dispatchEvent(new Event("change"))`);
  await tab.awaitText("#components", /name=<script>alert\(1\)<\/script><img>/);
  assert.equal(await tab.evaluate("document.querySelectorAll('main script, img').length"), 0);
});
