// The ways in which a page is given a file: chosen, dropped, or named by a link.

/**
 * @param {HTMLInputElement} chooser
 * @param {(file: File) => void} take Also gets a file that is dropped anywhere on the page.
 * @returns {void}
 */
export function acceptFiles(chooser, take) {
  chooser.addEventListener("change", () => {
    if (chooser.files?.length) take(chooser.files[0]);
    chooser.value = "";
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer?.files.length) take(event.dataTransfer.files[0]);
  });
}

/**
 * @param {string} url
 * @returns {Promise<ArrayBuffer>}
 */
export async function fetchLinked(url) {
  if (location.protocol === "file:" || new URL(url, location.href).origin !== location.origin)
    throw new Error("a link must name a file on this page's own site. Download it, and drop it here.");
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}.`);
  return response.arrayBuffer();
}
