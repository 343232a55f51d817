// What the pages' suites share: one browser, native programs, and a static site on loopback.
// TICKWIRE_NATIVE names another native build than build/release.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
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
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

const pathOf = (program) => join(native, program.startsWith("coins") ? "examples" : "bin", program);
export const run = (program, ...flags) =>
  execFileSync(pathOf(program), flags.map(String), { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"], maxBuffer: 1 << 28 });
export const compressedSize = (...paths) => paths.reduce((sum, path) => sum + gzipSync(readFileSync(path)).length, 0);

/** The rows of a recording at one tick, as objects. No cell of these has a comma. */
export function exportTick(path, tick, ...flags) {
  const [head, ...rows] = run("tickwire-replay", "export", path, "--from", tick, "--to", tick, ...flags)
    .trim().split("\n").map((line) => line.split(","));
  return rows.map((cells) => Object.fromEntries(head.map((name, i) => [name, cells[i]])));
}

/** What a test has opened, which ends with it. */
class Stage {
  #browser = new Chromium(mkdtempSync(temp("profile-")));
  #tabs = [];
  #endings = [];

  async open(url, ...size) {
    const tab = await this.#browser.open(url, ...size);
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
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => { output += text; });
    const stop = async (signal = "SIGTERM") => {
      child.kill(signal);
      return (await ended)[0];
    };
    this.#endings.push(() => stop("SIGKILL"));
    return {
      stop,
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
    this.#endings.push(() => server.close());
    return `http://127.0.0.1:${server.address().port}/`;
  }

  /** Another way to a site, whose connections can be cut. It counts the WebSockets that it has had. */
  async forward(url) {
    const open = new Set();
    let sockets = 0;
    const server = createTcpServer({ noDelay: true }, (near) => {
      const far = connect({ port: new URL(url).port, host: "127.0.0.1", noDelay: true });
      near.on("data", (bytes) => { sockets += bytes.includes("Upgrade: websocket"); });
      for (const [from, to] of [[near, far], [far, near]]) {
        open.add(from);
        from.on("error", () => {}).on("close", () => to.end()).pipe(to);
      }
    });
    const cut = () => open.forEach((socket) => socket.destroy());
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#endings.push(cut, () => server.close());
    return { url: `http://127.0.0.1:${server.address().port}/`, cut, sockets: () => sockets };
  }

  checkTabs() {
    for (const { tab, url } of this.#tabs) {
      assert.deepEqual(tab.errors, []);
      const isForeign = (request) => !request.startsWith("data:") && new URL(request).host !== new URL(url).host;
      assert.deepEqual(tab.requests.filter(isForeign), []);
    }
  }

  async close() {
    await this.#browser.close();
    for (const end of this.#endings) await end();
  }
}

/** Starts a game's server that also serves the folder `site`, all on loopback. */
export async function startWebServer(stage, program, site, ...flags) {
  const server = stage.start(program, "--bind", "127.0.0.1", "--port", 0, "--web", "127.0.0.1:0", "--web-root", site, ...flags);
  const [[, address], [url]] = await Promise.all([server.await(/listening on (\S+)/), server.await(/http:\/\/127\.0\.0\.1:\d+\/?/)]);
  return { server, address, url };
}

/** A test that also fails if a page throws, or loads anything from another site. */
export function pageTest(name, body) {
  test(name, async () => {
    const stage = new Stage();
    try {
      await body(stage);
      stage.checkTabs();
    } finally {
      await stage.close();
    }
  });
}
