// What the pages' suites share: browsers, native programs, and a static site on loopback.
// TICKWIRE_NATIVE names another native build than build/release.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, extname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { Chromium, until } from "../support/chromium.mjs";

export { until };
export const root = fileURLToPath(new URL("../..", import.meta.url));
export const built = (path) => join(root, "build/web", path);
const native = process.env.TICKWIRE_NATIVE ?? join(root, "build/release");
const folder = mkdtempSync(join(tmpdir(), "tickwire-web-"));
export const temp = (name) => join(folder, name);
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));

const pathOf = (program) => ["bin", "examples", "test"].map((folder) => join(native, folder, program)).find(existsSync) ?? assert.fail(`${program} is not built`);
export const run = (program, ...flags) =>
  execFileSync(pathOf(program), flags.map(String), { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"], maxBuffer: 1 << 28 });
export const compressedSize = (...paths) => paths.reduce((sum, path) => sum + gzipSync(readFileSync(path)).length, 0);

/** The entities of a recording in those ticks, as the native tool exports them. */
export function exportTicks(path, from, to = from) {
  return run("tickwire-replay", "export", path, "--format", "jsonl", "--owners", "--from", from, "--to", to)
    .trim().split("\n").map((line) => JSON.parse(line)).filter((row) => row.components);
}

/** What a test has opened, which ends with it. */
class Stage {
  #browser;
  #tabs = [];
  #endings = [];

  startBrowser() {
    const browser = new Chromium(mkdtempSync(temp("profile-")));
    this.#endings.push(() => browser.close());
    return browser;
  }

  /** Takes the options of Chromium.open, and `browser` for another than the stage's own. */
  async open(url, options = {}) {
    const tab = await (options.browser ?? (this.#browser ??= this.startBrowser())).open(url, options);
    this.#tabs.push({ tab, url });
    return tab;
  }

  async shoot(tab, name) {
    mkdirSync(built("screenshots"), { recursive: true });
    await tab.screenshot(built(`screenshots/${name}.png`));
  }

  start(program, ...flags) {
    const child = spawn(pathOf(program), flags.map(String)), ended = once(child, "close");
    let output = "";
    child.stdin.on("error", () => {}); // it has ended, which a wait then reports
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => { output += text; });
    const stop = async (signal = "SIGTERM") => {
      child.kill(signal);
      return (await ended)[0];
    };
    this.#endings.push(() => stop("SIGKILL"));
    return {
      child, ended, stop,
      type: (line) => child.stdin.write(`${line}\n`),
      await: (pattern) => until(() => `${pattern} from ${program}:\n${output}`, () => pattern.exec(output)),
    };
  }

  /** Serves those files by their names, and returns the site's URL. */
  async serve(...paths) {
    const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };
    const server = createServer((request, response) => {
      const path = paths.find((path) => `/${basename(path)}` === request.url && existsSync(path));
      response.writeHead(path ? 200 : 404, { "Content-Type": types[extname(request.url)] ?? "application/octet-stream" });
      response.end(path && readFileSync(path));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#endings.push(() => server.close(), () => server.closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/`;
  }

  checkTabs() {
    for (const { tab, url } of this.#tabs) {
      assert.deepEqual(tab.errors, []);
      const isForeign = (request) => !request.startsWith("data:") && new URL(request).host !== new URL(url).host;
      assert.deepEqual(tab.requests.filter(isForeign), []);
    }
  }

  async close() {
    await Promise.all(this.#endings.splice(0).map(async (end) => end())); // each runs, though one may throw
  }
}

/** Starts a game's server that also serves the folder `site`, all on loopback. */
export async function startWebServer(stage, program, site, ...flags) {
  const server = stage.start(program, "--bind", "127.0.0.1", "--port", 0, "--web", "127.0.0.1:0", "--web-root", site,
                             "--timeout", 600000, ...flags);
  const [[, address], [url]] = await Promise.all([server.await(/listening on (\S+)/), server.await(/http:\/\/127\.0\.0\.1:\d+\/?/)]);
  return { server, address, url };
}

/** A test that also fails if a page throws, or loads anything from another site. */
export function pageTest(name, body) {
  test(name, { timeout: 900000 }, async (context) => {
    const stage = new Stage();
    context.signal.addEventListener("abort", () => stage.close());
    try {
      await body(stage, context);
      stage.checkTabs();
    } finally {
      await stage.close();
    }
  });
}
