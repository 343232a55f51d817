// Headless Chromium, driven over its debugging pipe with real key and mouse events. It resolves no
// name but localhost.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 90000;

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

  resize(width, height, mobile = false) {
    return this.call("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: mobile ? 2 : 1, mobile });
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

  /** `type` is keyDown or keyUp, and `key` a letter or one of the names below. */
  key(type, key) {
    const named = { Enter: 13, Escape: 27, End: 35, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 }[key];
    return this.call("Input.dispatchKeyEvent", {
      type, key, code: named ? key : `Key${key.toUpperCase()}`, text: key === "Enter" ? "\r" : named ? "" : key,
      windowsVirtualKeyCode: named ?? key.toUpperCase().charCodeAt(0),
    });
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

  constructor(profile) {
    this.#process = spawn("chromium", [
      "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync", "--no-proxy-server", "--remote-debugging-pipe",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--hide-scrollbars",
      `--user-data-dir=${profile}`, ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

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
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** Opens a tab in front of the others. */
  async open(url, width = 1280, height = 720) {
    const { targetId } = await this.#call("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await this.#call("Target.attachToTarget", { targetId, flatten: true });
    const tab = new Tab((method, params) => this.#call(method, params, sessionId));
    tab.close = () => this.#call("Target.closeTarget", { targetId });
    this.#tabs.set(sessionId, tab);
    await Promise.all([tab.call("Runtime.enable"), tab.call("Network.enable"), tab.resize(width, height)]);
    await tab.call("Page.navigate", { url });
    return tab;
  }

  async close() {
    this.#call("Browser.close");
    await once(this.#process, "exit");
  }
}
