// node browser.mjs PROFILE_FOLDER URL STEP...
//
// Opens a page in headless Chromium, takes the steps in turn, and prints the page's HTML.
//   await=TEXT      waits until the page holds it
//   click=SELECTOR  clicks the middle of that element, with the mouse
//   shot=FILE       saves a screenshot
import { Chromium, until } from "../../support/chromium.mjs";

const [profile, url, ...steps] = process.argv.slice(2);
const browser = new Chromium(profile);
try {
  const tab = await browser.open(url, { height: 1090 });
  const actions = {
    await: (text) => until(async () => `"${text}" in:\n${await tab.html()}`, async () => (await tab.html()).includes(text)),
    click: (selector) => tab.click(selector),
    shot: (path) => tab.screenshot(path),
  };
  for (const step of steps) await actions[step.slice(0, step.indexOf("="))](step.slice(step.indexOf("=") + 1));
  console.log(await tab.html());
} finally {
  await browser.close();
}
