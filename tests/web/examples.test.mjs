// The examples' pages, as scripts/test-web builds them against the installed library.
import { built, pageTest, startWebServer, until } from "./support.mjs";

pageTest("the balls bounce", async (stage) => {
  const site = await stage.serve(...["index.html", "balls.js", "balls.wasm"].map((name) => built(`balls/site/${name}`)));
  const tab = await stage.open(`${site}index.html`, { width: 640, height: 360 });
  await until("its window", async () => (await tab.html()).includes("Up doubles them"));
  const pictures = new Set();
  await until("several pictures", async () => pictures.add((await tab.call("Page.captureScreenshot")).data).size > 3);
  await stage.shoot(tab, "balls");
  await tab.resize(390, 844, true);
  await stage.shoot(tab, "balls-phone");
});

/** In the page: no frame runs until `startFrames`. */
function holdFrames() {
  const request = requestAnimationFrame;
  globalThis.requestAnimationFrame = (frame) => {
    globalThis.startFrames = () => (globalThis.requestAnimationFrame = request)(frame);
  };
}

pageTest("the tutorial's player walks to the coin", async (stage) => {
  const { server, url } = await startWebServer(stage, "coins-server", built("tutorial/site"));
  const tab = await stage.open(url, { width: 500, height: 520, scripts: [holdFrames] });

  // The coin is on the diagonal from the corner, so both keys are down from the first frame on. A
  // machine so slow that joining times out loads the page again.
  await until("a coin", async () => {
    await until("the page", () => tab.evaluate("globalThis.startFrames !== undefined").catch(() => false));
    for (const key of ["ArrowRight", "ArrowDown"]) await tab.key("keyDown", key);
    await tab.evaluate("startFrames(), delete globalThis.startFrames");
    const [, coins] = await tab.awaitText("p", /^Coins: ([1-9])|^(?!Connecting|Coins)./);
    if (!coins) await tab.call("Page.reload");
    return coins;
  });
  await stage.shoot(tab, "tutorial");
  await tab.resize(390, 844, true);
  await stage.shoot(tab, "tutorial-phone");
  await server.stop();
  await until("the ending", async () => !/^Coins/.test(await tab.text("p")));
});
