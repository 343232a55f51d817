// Headless Chromium, driven over its debugging pipe with real key and mouse events. It resolves no
// name but localhost.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 180000;
const NAMED_KEYS = {
  Enter: ["Enter", 13], Escape: ["Escape", 27], End: ["End", 35], ",": ["Comma", 188],
  ArrowLeft: ["ArrowLeft", 37], ArrowUp: ["ArrowUp", 38], ArrowRight: ["ArrowRight", 39], ArrowDown: ["ArrowDown", 40],
};

/** Waits until `check` gives something true, and returns that. */
export async function until(what, check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${typeof what === "function" ? await what() : what}`);
  }
}

export class Tab {
  /** The URLs that it has asked for, and the exceptions that nothing caught. */
  requests = [];
  errors = [];

  constructor(call) {
    this.call = call;
  }

  async evaluate(expression) {
    const { result, exceptionDetails } = await this.call("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    if (exceptionDetails) throw new Error(`${expression}: ${exceptionDetails.exception?.description}`);
    return result.value;
  }

  async html() {
    return (await this.evaluate("document.documentElement?.outerHTML").catch(() => "")) ?? "";
  }

  /** What can be seen of an element's text. */
  async text(selector = "body") {
    const expression = `(e => e?.checkVisibility() ? e.innerText : "")(document.querySelector(${JSON.stringify(selector)}))`;
    return this.evaluate(expression).catch(() => "");
  }

  async awaitText(selector, pattern) {
    return until(async () => `${pattern} in ${selector} of:\n${await this.text()}\n${this.errors}`,
                 async () => pattern.exec(await this.text(selector)));
  }

  async resize(width, height, mobile = false) {
    await this.call("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: mobile ? 2 : 1, mobile });
    await this.call("Emulation.setTouchEmulationEnabled", { enabled: mobile });
    await until("the new size", () => this.evaluate(`visualViewport.width === ${width} || location.protocol === "about:"`));
  }

  /** A point of an element, by shares of its width and height. */
  async point(selector, across = 0.5, down = 0.5) {
    const element = `document.querySelector(${JSON.stringify(selector)})`;
    const box = await this.evaluate(`${element}.scrollIntoView({ block: "nearest" }), ${element}.getBoundingClientRect().toJSON()`);
    return { x: box.x + box.width * across, y: box.y + box.height * down };
  }

  mouse(type, at) {
    return this.call("Input.dispatchMouseEvent", { type, ...at, ...(type === "mouseMoved" ? {} : { button: "left", clickCount: 1 }) });
  }

  async click(selector, across = 0.5, down = 0.5) {
    const at = await this.point(selector, across, down);
    for (const type of ["mouseMoved", "mousePressed", "mouseReleased"]) await this.mouse(type, at);
  }

  /** `type` is keyDown or keyUp, and `key` a letter or one of NAMED_KEYS. `more` replaces the event's fields. */
  key(type, key, more = {}) {
    const [code, windowsVirtualKeyCode] = NAMED_KEYS[key] ?? [`Key${key.toUpperCase()}`, key.toUpperCase().charCodeAt(0)];
    const text = key === "Enter" ? "\r" : key.length === 1 ? key : "";
    return this.call("Input.dispatchKeyEvent", { type, key, code, text, windowsVirtualKeyCode, ...more });
  }

  async press(key) {
    for (const type of ["keyDown", "keyUp"]) await this.key(type, key);
  }

  async drop(path) {
    const data = { items: [], files: [path], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) await this.call("Input.dispatchDragEvent", { type, x: 100, y: 200, data });
  }

  async screenshot(path) {
    writeFileSync(path, (await this.call("Page.captureScreenshot")).data, "base64");
  }
}

export class Chromium {
  #process;
  #waiting = new Map();
  #tabs = new Map();
  #lastId = 0;
  #exited;

  constructor(profile) {
    this.#process = spawn("chromium", [
      "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync", "--no-proxy-server", "--remote-debugging-pipe",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--hide-scrollbars",
      "--disable-gpu-watchdog", "--disable-hang-monitor", "--disable-dev-shm-usage",
      // Renderers that show no page, and take a third of its start.
      "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,SpareRendererForSitePerProcess",
      `--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], detached: true, env: { ...process.env, TMPDIR: profile } });
    this.#process.stdio[3].on("error", () => {}); // its exit says more
    this.#exited = once(this.#process, "exit");

    let unread = "";
    this.#process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const json of messages) this.#receive(JSON.parse(json));
    });
  }

  #receive({ id, result, error, sessionId, method, params }) {
    if (error) this.#waiting.get(id)?.reject(new Error(error.message));
    else this.#waiting.get(id)?.resolve(result);
    this.#waiting.delete(id);

    const tab = this.#tabs.get(sessionId);
    if (method === "Network.requestWillBeSent") tab?.requests.push(params.request.url);
    if (method === "Runtime.exceptionThrown") tab?.errors.push(params.exceptionDetails.exception?.description ?? params.exceptionDetails.text);
  }

  #call(method, params = {}, sessionId = undefined) {
    const id = ++this.#lastId;
    this.#process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const answer = new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    return Promise.race([answer, this.#exited.then(() => Promise.reject(new Error(`Chromium ended before ${method}`)))]);
  }

  /** Opens a tab in front of the others. Each of `scripts` is a function, which runs there before the page's own. */
  async open(url, { width = 1280, height = 720, mobile = false, scripts = [] } = {}) {
    const { targetId } = await this.#call("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await this.#call("Target.attachToTarget", { targetId, flatten: true });
    const tab = new Tab((method, params) => this.#call(method, params, sessionId));
    this.#tabs.set(sessionId, tab);
    await Promise.all(["Runtime", "Network", "Page"].map((domain) => tab.call(`${domain}.enable`)));
    await tab.resize(width, height, mobile);
    for (const script of scripts) await tab.call("Page.addScriptToEvaluateOnNewDocument", { source: `(${script})()` });
    await tab.call("Page.navigate", { url });
    const isLoaded = `document.readyState === "complete" && ${url === "about:blank"} === (location.href === "about:blank")`;
    await until(url, () => tab.evaluate(isLoaded).catch(() => false));
    return tab;
  }

  /** Sends a signal to all of its processes, which are a group of their own. */
  signal(name) {
    process.kill(-this.#process.pid, name);
  }

  async close() {
    if (this.#process.exitCode === null && this.#process.signalCode === null) this.signal("SIGKILL");
    await this.#exited;
  }
}
