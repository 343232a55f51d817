// The examples' pages, as scripts/test-web builds them against the installed library.
import assert from "node:assert/strict";
import { built, pageTest, startWebServer, until } from "./support.mjs";

pageTest("the balls bounce", async (stage) => {
  const site = await stage.serve(...["index.html", "balls.js", "balls.wasm"].map((name) => built(`balls/site/${name}`)));
  const tab = await stage.open(`${site}index.html`, 640, 360);
  const pictures = new Set();
  await until("several pictures", async () => pictures.add((await tab.call("Page.captureScreenshot")).data).size > 5);
  assert.match(await tab.evaluate("document.title"), /Up doubles them/);
  await stage.shoot(tab, "balls");
});

pageTest("the tutorial's player walks to the coin", async (stage) => {
  const { server, url } = await startWebServer(stage, "coins-server", built("tutorial/site"));
  const tab = await stage.open(url, 500, 520);
  await tab.awaitText("p", /^0 coins/);
  await Promise.all([tab.key("keyDown", "ArrowRight"), tab.key("keyDown", "ArrowDown")]); // from (0, 0) to (3, 3)
  await tab.awaitText("p", /^[1-9]\d* coins/);
  await stage.shoot(tab, "tutorial");
  await server.stop();
  await until("the ending", async () => !/coins\./.test(await tab.text("p")));
});
