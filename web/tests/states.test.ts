// The scatter plot with its film, and classes side by side.
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { CHROMIUM } from "../build/chromium.ts";
import {
  Server,
  api,
  drawn,
  fill,
  finished,
  follow,
  inspect,
  press,
  saved,
  tally,
  visitSignedIn,
} from "./harness.ts";
import { PARTICLES, makeStates, particles } from "./made_states.ts";

const PATIENT = { timeout: 120_000 };
const inClasses = (...numbers: number[]) => particles.filter((one) => numbers.includes(one.rlnClassNumber));

describe.skipIf(!CHROMIUM)("a molecule's states", () => {
  let server: Server, browser: Browser, page: Page, errors: string[];
  const open = (path: string) => page.goto(`${server.url}/projects/P1/jobs/J1${path}`);
  const search = (name: string) => new URL(page.url()).searchParams.get(name);
  const changesFrom = (before: { picture: string }, canvas?: Parameters<typeof drawn>[1]) =>
    expect.poll(async () => (await drawn(page, canvas)).picture !== before.picture, PATIENT).toBe(true);

  async function drag(corners: number[][]) {
    await page.mouse.move(corners[0][0], corners[0][1]);
    await page.mouse.down();
    for (const [x, y] of corners.slice(1)) await page.mouse.move(x, y);
    await page.mouse.up();
  }

  beforeAll(async () => {
    server = await new Server().start();
    ({ browser, page, errors } = await visitSignedIn(server));
    await page.goto(server.url);
    const { folder } = await api(page, "POST", "/projects", { title: "States" });
    await api(page, "POST", "/projects/P1/jobs", {
      type: "simulate",
      parameters: { count: 20, box: 32, "pixel-size": 6 },
    });
    await open("");
    await finished(page);
    makeStates(join(folder, "J1"));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await server?.close();
  });

  test("the scatter plot leads the film, and what is drawn on it is saved", async () => {
    await open("");
    await follow(page, "Explore the motion");
    await expect.poll(async () => (await drawn(page)).share, PATIENT).toBeGreaterThan(0.05);
    const middle = await drawn(page);
    const plot = await page.locator(".pointer rect").boundingBox();
    const at = (x: number, y: number) => [plot.x + x * plot.width, plot.y + y * plot.height];
    const marker = async () => Number(await page.locator(".marker").getAttribute("cx"));
    const centre = await marker();
    await drag([at(0.85, 0.3)]);
    await expect.poll(() => search("frame"), PATIENT).toBe("5");
    await changesFrom(middle);
    expect(await marker()).toBeGreaterThan(centre + 50);
    await page.keyboard.press("k");
    await page.waitForFunction(
      (x) => Number(document.querySelector(".marker").getAttribute("cx")) < x,
      centre,
    );
    await press(page, "Pause");
    await page.getByRole("slider", { name: "Frame" }).press("Home");
    await expect.poll(() => search("frame"), PATIENT).toBe("1");

    await page.getByLabel("Vertical axis").selectOption("Defocus (Å)");
    await page.getByRole("img", { name: "Defocus (Å) against Component 1" }).waitFor();
    await fill(page, "Corners", "0.0005,0 0.0005,15000.5");
    expect(await page.getByRole("button", { name: "Save as a job" }).isDisabled()).toBe(true);
    await fill(page, "Corners", "0.0005,0 0.0005,15000.5 9,15000.5 9,0");
    const typed = particles.filter((one) => one.rlnDefocusU <= 15_000 && one.frazilLatent1 > 0.0005);
    await expect.poll(() => tally(page), PATIENT).toEqual([typed.length, PARTICLES]);
    await press(page, "Clear the region");
    await expect.poll(() => tally(page), PATIENT).toEqual([PARTICLES, PARTICLES]);

    await drag([at(0.2, 0.1), at(0.9, 0.2), at(0.5, 0.45), at(0.8, 0.9), at(0.25, 0.8)]);
    await expect.poll(async () => (await tally(page))[0], PATIENT).toBeLessThan(0.6 * PARTICLES);
    const [inRegion] = await tally(page);
    for (const number of [4, 8])
      await page.getByRole("checkbox", { name: new RegExp(`^Cluster ${number} `) }).check();
    const [kept] = await tally(page);
    expect(kept).toBeLessThan(Math.min(inRegion, inClasses(4, 8).length));
    await inspect(page, "explore");

    // The region stays on the axes that it was drawn on.
    const first = await drawn(page);
    await page.getByLabel("Film along").selectOption("Component 3");
    await page.getByRole("img", { name: "Defocus (Å) against Component 3" }).waitFor();
    await changesFrom(first);
    await press(page, "Light or dark");
    await inspect(page, "explore-dark");
    expect((await saved(page)).particles).toBe(kept);
  });

  test("classes turn together, show their differences, and are chosen across pages", async () => {
    await open("");
    await follow(page, "Compare classes");
    const tile = (number: number) => page.getByRole("button", { name: new RegExp(`^Class ${number} `) });
    const canvas = (number: number) => tile(number).locator("canvas");
    // The map fills neither too little of its tile nor all of it.
    await expect.poll(async () => (await drawn(page, canvas(2))).share, PATIENT).toBeCloseTo(0.3, 0.4);
    await tile(2).click();
    await inspect(page, "class-maps");

    await press(page, "Next page");
    await press(page, "Light or dark");
    await expect.poll(async () => (await drawn(page, canvas(14))).share, PATIENT).toBeGreaterThan(0.1);
    const other = await drawn(page, canvas(14));
    expect((await drawn(page, canvas(13))).picture).not.toBe(other.picture);
    const { x, y } = await canvas(13).boundingBox();
    await drag([
      [x + 50, y + 50],
      [x + 70, y + 60],
      [x + 90, y + 70],
    ]);
    await changesFrom(other, canvas(14));
    expect((await tally(page))[0]).toBe(1);
    await tile(13).click();
    await page.getByLabel("Differences from the consensus").check();
    await expect.poll(async () => (await drawn(page, canvas(13))).orange, PATIENT).toBeGreaterThan(0.01);
    await inspect(page, "differences");
    await page.getByRole("slider", { name: "Least difference" }).press("End");
    await expect.poll(async () => (await drawn(page, canvas(13))).orange, PATIENT).toBeLessThan(0.002);
    expect([search("page"), search("show")]).toEqual(["2", "differences"]);
    expect(await tally(page)).toEqual([2, inClasses(2, 13).length, PARTICLES]);
    expect(await saved(page)).toMatchObject({ classes: "2,13", particles: inClasses(2, 13).length });
  });

  if (process.env.FRAZIL_FULL)
    test("the real jobs' results are shown", async () => {
      const run = async (type: string, inputs: object, parameters: object) => {
        const { id } = await api(page, "POST", "/projects/P1/jobs", { type, inputs, parameters });
        await page.goto(`${server.url}/projects/P1/jobs/${id}`);
        return finished(page);
      };
      const made = await run("simulate", {}, { count: 1500, box: 48, "pixel-size": 4, swing: 20, snr: 0.5 });
      const posed = { particles: `${made}.truth` };
      for (const [type, inputs] of Object.entries({
        flex: { ...posed, map: `${made}.truth_map` },
        variability: posed,
      })) {
        await run(type, inputs, { components: 2 });
        await follow(page, "Explore the motion");
        await expect.poll(async () => (await drawn(page)).share, PATIENT).toBeGreaterThan(0.03);
        const middle = await drawn(page);
        await page.getByRole("slider", { name: "Frame" }).press("End");
        await changesFrom(middle);
        await inspect(page, `real-${type}`);
      }
      const first = page.locator(".tile canvas").first();
      await follow(page, "Compare clusters");
      await expect.poll(async () => (await drawn(page, first)).share, PATIENT).toBeGreaterThan(0.03);
      await inspect(page, "real-clusters");
      await run("classify-3d", posed, { classes: 3 });
      await follow(page, "Compare classes");
      await page.getByLabel("Differences from the consensus").check();
      await expect.poll(async () => (await drawn(page, first)).orange, PATIENT).toBeGreaterThan(0);
      await inspect(page, "real-classes");
    });
});
