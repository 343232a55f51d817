// node browser.mjs PROFILE_FOLDER URL STEP...
//
// Opens a page in headless Chromium, takes the steps in turn, and prints the page's HTML.
//   await=TEXT      waits until the page holds it
//   click=SELECTOR  clicks the middle of that element, with the mouse
//   shot=FILE       saves a screenshot
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [profile, url, ...steps] = process.argv.slice(2);
const browser = spawn("chromium", [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--no-proxy-server", "--remote-debugging-pipe",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--hide-scrollbars",
  `--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

const waiting = new Map();
let lastId = 0, unread = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (unread + text).split("\0");
  unread = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json))) waiting.get(message.id)?.(message.result);
});

function call(method, params = {}, sessionId = undefined) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

const { targetId } = await call("Target.createTarget", { url: "about:blank" });
const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
const page = (method, params) => call(method, params, sessionId);
const evaluate = async (expression) => (await page("Runtime.evaluate", { expression, returnByValue: true }))?.result.value;
const html = async () => (await evaluate("document.documentElement?.outerHTML")) ?? "";

const actions = {
  async await(text) {
    for (const deadline = Date.now() + 60000; !(await html()).includes(text); await sleep(100))
      if (Date.now() > deadline) throw new Error(`no "${text}" in:\n${await html()}`);
  },
  async click(selector) {
    const box = await evaluate(`document.querySelector(${JSON.stringify(selector)}).getBoundingClientRect().toJSON()`);
    const at = { x: box.x + box.width / 2, y: box.y + box.height / 2, button: "left", clickCount: 1 };
    for (const type of ["mousePressed", "mouseReleased"]) await page("Input.dispatchMouseEvent", { type, ...at });
  },
  async shot(path) {
    writeFileSync(path, (await page("Page.captureScreenshot")).data, "base64");
  },
};

try {
  await page("Emulation.setDeviceMetricsOverride", { width: 1280, height: 1090, deviceScaleFactor: 1, mobile: false });
  await page("Page.navigate", { url });
  for (const step of steps) await actions[step.slice(0, step.indexOf("="))](step.slice(step.indexOf("=") + 1));
  console.log(await html());
} finally {
  call("Browser.close");
  await once(browser, "exit");
}
