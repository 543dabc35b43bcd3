// For the benchmark: prints the milliseconds from asking for a page, with an empty cache, until something that
// matches a selector has been painted. usage: FRAZIL_TOKEN=… time-page.ts URL SELECTOR
import { launch } from "./chromium.ts";

const [url = "", selector = ""] = process.argv.slice(2);
const browser = await launch();
const times: number[] = [];
for (let round = 0; round < 3; round++) {
  const extraHTTPHeaders = { Authorization: `Bearer ${process.env.FRAZIL_TOKEN ?? ""}` };
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, extraHTTPHeaders });
  await page.waitForTimeout(1000); // The browser itself is still starting.
  await page.goto(url, { waitUntil: "commit" });
  await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
  const painted = () =>
    new Promise<number>((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  times.push(await page.evaluate(painted));
  await page.close();
}
await browser.close();
console.log(times.join(" "));
