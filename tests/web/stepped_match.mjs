// Arena's server and pages on a clock that the test drives. The browser, its events and the sockets are
// real, but a tick waits until all that was sent before it has arrived, so the machine's speed changes nothing.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { openArena, screenshot } from "./arena.mjs";
import { built, temp } from "./support.mjs";

export const RATE = 60;

/** In the page: replaces its clock and its frames, and gives the test `stepping`. stepped_arena.c is the other end. */
function takeOverTime() {
  const SYNC = new TextEncoder().encode("\x01sync"), frames = [];
  let nowMs = 0, socket, unanswered = 0, changed = () => {};
  performance.now = () => nowMs;
  globalThis.requestAnimationFrame = (frame) => frames.push(frame);

  function ask() {
    socket.send(SYNC);
    unanswered++;
  }

  globalThis.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      socket = this;
      unanswered = 0;
      globalThis.stepping.sockets++;
      this.addEventListener("open", ask); // the listener waits for a first message in real time
      this.addEventListener("close", () => changed());
      this.addEventListener("message", (event) => {
        if (`${new Uint8Array(event.data)}` !== `${SYNC}`) {
          globalThis.stepping.received++;
          return;
        }
        event.stopImmediatePropagation();
        if (this === socket) unanswered--;
        changed();
      });
    }

    send(bytes) {
      if (bytes === SYNC || !globalThis.stepping.muted) super.send(bytes);
    }
  };

  async function sync() {
    if (socket?.readyState === WebSocket.OPEN) ask();
    while (socket && socket.readyState !== WebSocket.CLOSED && (socket.readyState !== WebSocket.OPEN || unanswered))
      await new Promise((resolve) => { changed = resolve; });
  }

  globalThis.stepping = {
    sockets: 0,
    received: 0,
    muted: false,
    cut: () => socket.close(),
    async step(ms, draws) {
      nowMs = ms;
      await sync();
      if (draws) for (const frame of frames.splice(0)) frame(ms);
      await sync();
      return { ...globalThis.describeArena(), sockets: this.sockets, received: this.received };
    },
  };
}

class SteppedPage {
  /** What describeArena gave after its last step, with `serverTick` and the counts of `stepping`. */
  state = {};
  /** Whether it is stepped at all, and whether it then gets a frame. */
  runs = true;
  draws = true;

  constructor(tab) {
    this.tab = tab;
  }

  /** Half way between two ticks. */
  async step(serverTick) {
    const state = await this.tab.evaluate(`stepping.step(${1000 + (serverTick + 0.5) * 1000 / RATE}, ${this.draws})`);
    this.state = { ...state, serverTick };
  }
}

export class SteppedMatch {
  tick = 0;
  #pages = [];
  #stage;
  #lines;

  static async start(stage, name) {
    const match = new SteppedMatch();
    match.#stage = stage;
    match.recording = temp(`${name}.twr`);
    match.server = stage.start("stepped-arena", built("site"), match.recording);
    match.#lines = createInterface(match.server.child.stdout)[Symbol.asyncIterator]();
    match.url = `http://${(await match.#lines.next()).value}/`;
    return match;
  }

  /** Opens a page in its lobby. */
  async open(options = {}) {
    const page = new SteppedPage(await openArena(this.#stage, this.url, { ...options, scripts: [takeOverTime] }));
    this.#pages.push(page);
    return page;
  }

  async play(page) {
    await page.tab.click("#play");
    await this.runUntil("a fighter", RATE, () => page.state.body !== undefined && page.state.ticksPredicted > 0);
    return page;
  }

  /** Runs that many ticks, while the server lives. After each the pages take their steps, and then `each` is called. */
  async run(ticks, each = () => {}) {
    for (let i = 0; i < ticks; i++) {
      this.tick++;
      if (!this.server.child.killed) {
        this.server.child.stdin.write(".");
        assert.equal((await this.#lines.next()).value, `${this.tick}`);
      }
      for (const page of this.#pages) if (page.runs) await page.step(this.tick);
      await each();
    }
  }

  /** Returns how many ticks that took, and fails beyond `limit`. */
  async runUntil(what, limit, check) {
    for (let ticks = 1; ticks <= limit; ticks++) {
      await this.run(1);
      if (await check()) return ticks;
    }
    assert.fail(`${limit} ticks did not bring ${what}`);
  }

  screenshot(page, name) {
    return screenshot(this.#stage, page.tab, name, () => this.run(2));
  }

  /** Finishes the recording. */
  async end() {
    this.server.child.stdin.end();
    assert.equal((await this.server.ended)[0], 0);
  }
}
