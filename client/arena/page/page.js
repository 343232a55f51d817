// Arena's page: the lobby, the messages and the chat line. The game draws itself on the canvas.
// A link may hold #name=TEXT, &token=TEXT, &spectate, or #replay=URL.
import start from "./arena.js";

// What the game needs, and a phone then scales down.
const GAME_VIEWPORT = "width=850", LOBBY_VIEWPORT = "width=device-width, initial-scale=1";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

const canvas = byId("canvas", HTMLCanvasElement), join = byId("join", HTMLFormElement);
const chat = byId("chat", HTMLFormElement), line = byId("line", HTMLInputElement);
const nameField = byId("name", HTMLInputElement), chooser = byId("file", HTMLInputElement);
const link = () => new URLSearchParams(location.hash.slice(1));
let canChat = false, broken = false, recordingPath = "";

/**
 * @param {string} title
 * @param {string} detail
 * @returns {void}
 */
function showLobby(title, detail) {
  byId("title", HTMLElement).textContent = title;
  byId("detail", HTMLElement).textContent = detail;
  byId("viewport", HTMLMetaElement).content = LOBBY_VIEWPORT;
  byId("lobby", HTMLElement).hidden = false;
  chat.hidden = true;
  canChat = false;
  nameField.focus();
}

/** @returns {void} */
function showGame() {
  byId("viewport", HTMLMetaElement).content = GAME_VIEWPORT;
  byId("lobby", HTMLElement).hidden = true;
  canvas.focus();
}

/**
 * @param {unknown} reason
 * @returns {void}
 */
function giveUp(reason) {
  broken = byId("controls", HTMLFieldSetElement).disabled = true;
  showLobby("Arena cannot run", `${reason}`);
}

const program = await start({
  canvas,
  onEnded: (title, message) => (title === "Cannot start" ? giveUp(message) : showLobby(title, message)),
  onAbort: giveUp,
});

/**
 * @param {boolean} spectate
 * @returns {void}
 */
function play(spectate) {
  showGame();
  canChat = !spectate;
  const texts = [join.dataset.server ?? "", nameField.value.trim(), byId("password", HTMLInputElement).value, link().get("token") ?? ""];
  program.ccall("page_play", null, [...texts.map(() => "string"), "number"], [...texts, Number(spectate)]);
}

/**
 * @param {string} name
 * @param {() => Promise<ArrayBuffer>} read
 * @returns {Promise<void>}
 */
async function watch(name, read) {
  try {
    const bytes = new Uint8Array(await read());
    if (recordingPath) program.FS.unlink(recordingPath);
    recordingPath = "";
    const path = name.replace(/.*\//, "").slice(-100) || "recording";
    program.FS.writeFile(path, bytes, { canOwn: true });
    recordingPath = path;
    showGame();
    canChat = false;
    program.ccall("page_watch", null, ["string"], [path]);
  } catch (error) {
    showLobby("Cannot open the recording", `${name}: ${error instanceof Error ? error.message : error}`);
  }
}

/**
 * @param {File | undefined} file
 * @returns {void}
 */
function watchFile(file) {
  if (file && !broken) watch(file.name, () => file.arrayBuffer());
}

/** @returns {void} */
function followLink() {
  nameField.value = link().get("name") ?? nameField.value;
  const url = link().get("replay");
  if (link().has("spectate")) play(true);
  if (!url) return;
  watch(url, async () => {
    if (new URL(url, location.href).origin !== location.origin)
      throw new Error("a link must name a file on this page's own site. Download it, and drop it here.");
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}.`);
    return response.arrayBuffer();
  });
}

join.addEventListener("submit", (event) => {
  event.preventDefault();
  play(event.submitter?.id === "spectate");
});
chooser.addEventListener("change", () => {
  watchFile(chooser.files?.[0]);
  chooser.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  watchFile(event.dataTransfer?.files[0]);
});

// The canvas is not editable, so no input method takes its keys. Chat is typed in a real field.
addEventListener("keydown", (event) => {
  if (event.target !== canvas) return;
  const isTheBrowsers = event.ctrlKey || event.metaKey || /^F\d/.test(event.key);
  if (isTheBrowsers || event.key === "Enter") event.stopPropagation();
  if (event.key !== "Enter" || event.repeat || !canChat) return;
  event.preventDefault();
  chat.hidden = false;
  line.focus();
}, { capture: true });
line.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) canvas.focus();
});
line.addEventListener("blur", () => { chat.hidden = true; });
chat.addEventListener("submit", (event) => {
  event.preventDefault();
  if (line.value) program.ccall("page_say", null, ["string"], [line.value]);
  line.value = "";
  canvas.focus();
});
canvas.addEventListener("blur", () => program._page_release_keys());
canvas.addEventListener("pointerdown", () => canvas.focus());
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

/** @returns {object} For the console: the connection's counts, and the mirror by entity index. */
function describeArena() {
  program.description = { mirror: {} };
  program._page_describe();
  return program.description;
}

if (!broken) {
  Object.assign(globalThis, { describeArena });
  byId("controls", HTMLFieldSetElement).disabled = false;
  showLobby("", "");
  addEventListener("hashchange", followLink);
  followLink();
}
