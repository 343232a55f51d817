// The examples' pages, as scripts/test-web builds them against the installed library.
import { setTimeout as sleep } from "node:timers/promises";
import { built, pageTest, startWebServer, until } from "./support.mjs";

pageTest("the balls bounce", async (stage) => {
  const site = await stage.serve(...["index.html", "balls.js", "balls.wasm"].map((name) => built(`balls/site/${name}`)));
  const tab = await stage.open(`${site}index.html`, 640, 360);
  await until("its window", async () => (await tab.html()).includes("Up doubles them"));
  const pictures = new Set();
  await until("several pictures", async () => pictures.add((await tab.call("Page.captureScreenshot")).data).size > 5);
  await stage.shoot(tab, "balls");
});

pageTest("the tutorial's player walks to the coin", async (stage) => {
  const { server, url } = await startWebServer(stage, "coins-server", built("tutorial/site"));
  const tab = await stage.open(url, 500, 520);
  await tab.awaitText("p", /^0 coins/);

  // The coin is on the diagonal from the corner. A key that comes late misses it, so go back and try again.
  const hold = async (keys, ms) => {
    await Promise.all(keys.map((key) => tab.key("keyDown", key)));
    await sleep(ms);
    await Promise.all(keys.map((key) => tab.key("keyUp", key)));
  };
  await until("a coin", async () => {
    await hold(["ArrowRight", "ArrowDown"], 1000);
    await hold(["ArrowLeft", "ArrowUp"], 2000);
    return /^[1-9]\d* coins/.test(await tab.text("p"));
  });
  await stage.shoot(tab, "tutorial");
  await server.stop();
  await until("the ending", async () => !/coins\./.test(await tab.text("p")));
});
