// Arena's page: the lobby, the messages and the chat line. The game draws itself on the canvas.
// A link may hold #name=TEXT, &token=TEXT, &spectate, or #replay=URL.
import start from "./arena.js";
import { byId } from "./dom.js";
import { acceptFiles, fetchLinked } from "./files.js";

const canvas = byId("canvas", HTMLCanvasElement), join = byId("join", HTMLFormElement);
const chat = byId("chat", HTMLFormElement), line = byId("line", HTMLInputElement);
const nameField = byId("name", HTMLInputElement);
const link = () => new URLSearchParams(location.hash.slice(1));
let broken = false, recordingPath = "";

/**
 * @param {string} title
 * @param {string} detail
 * @returns {void}
 */
function showLobby(title, detail) {
  byId("title", HTMLElement).textContent = title;
  byId("detail", HTMLElement).textContent = detail;
  byId("lobby", HTMLElement).hidden = false;
  chat.hidden = true;
  document.body.className = "";
  byId("play", HTMLElement).focus(); // not a field, which a key that is still down would type in
}

/**
 * @param {"play" | "spectate" | "replay"} mode
 * @returns {void}
 */
function showGame(mode) {
  document.body.className = mode;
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
  showGame(spectate ? "spectate" : "play");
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
    showGame("replay");
    program.ccall("page_watch", null, ["string"], [path]);
  } catch (error) {
    showLobby("Cannot open the recording", `${name}: ${error instanceof Error ? error.message : error}`);
  }
}

/** @returns {void} */
function followLink() {
  nameField.value = link().get("name") ?? nameField.value;
  const url = link().get("replay");
  if (link().has("spectate")) play(true);
  if (url) watch(url, () => fetchLinked(url));
}

join.addEventListener("submit", (event) => {
  event.preventDefault();
  play(event.submitter?.id === "spectate");
});
acceptFiles(byId("file", HTMLInputElement), (file) => {
  if (!broken) watch(file.name, () => file.arrayBuffer());
});

// A touch screen has buttons in place of the keys that watching needs.
for (const button of byId("keys", HTMLElement).querySelectorAll("button")) {
  const key = { code: button.dataset.code, keyCode: Number(button.dataset.keyCode) };
  button.addEventListener("click", () => {
    for (const type of ["keydown", "keyup"]) canvas.dispatchEvent(new KeyboardEvent(type, key));
  });
}

// The canvas is not editable, so no input method takes its keys. Chat is typed in a real field.
addEventListener("keydown", (event) => {
  if (event.target !== canvas) return;
  const isTheBrowsers = event.ctrlKey || event.metaKey || /^F\d/.test(event.key);
  if (isTheBrowsers || event.key === "Enter") event.stopPropagation();
  if (event.key !== "Enter" || event.repeat || document.body.className !== "play") return;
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

/** @returns {object} For the console: the connection's counts, and the mirror by entity. */
function describeArena() {
  program.description = { mirror: {} };
  program._page_describe();
  return program.description;
}

if (!broken) {
  Object.assign(globalThis, { describeArena });
  byId("controls", HTMLFieldSetElement).disabled = false;
  showLobby("", "");
  if (!matchMedia("(pointer: coarse)").matches) nameField.focus(); // or a keyboard would cover the lobby
  addEventListener("hashchange", followLink);
  followLink();
}
