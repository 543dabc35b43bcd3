// A newcomer goes from micrographs to a map that they can turn, with nothing but the browser.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { CHROMIUM } from "../build/chromium.ts";
import {
  PASSWORD,
  PROGRAM,
  Server,
  api,
  downloaded,
  drawn,
  fill,
  finished,
  follow,
  inspect,
  press,
  saved,
  tally,
  visit,
} from "./harness.ts";

const DATA = process.env.FRAZIL_DATA ?? "";

const SIMULATION = {
  title: "A simulation",
  place(data: string) {
    const flags = "--kind micrographs --count 5 --symmetry D4 --width 1024 --height 1024 --pixel-size 2.5";
    execFileSync(PROGRAM, ["simulate", ...flags.split(" "), "--device", "cpu", "--out", "../made"], {
      cwd: data,
      stdio: "ignore",
    });
    cpSync(join(data, "../made/micrographs"), join(data, "micrographs"), { recursive: true });
  },
  optics: { "Pixel size": 2.5, Voltage: 300, Cs: 2.7, "Amplitude contrast": 0.1 },
  micrographs: 5,
  diameter: 120,
  symmetry: "D4",
  resolution: 12,
  model: "",
};

const APOFERRITIN = {
  title: "Apoferritin",
  place(data: string) {
    cpSync(join(DATA, "apoferritin/micrographs"), join(data, "micrographs"), { recursive: true });
    cpSync(join(DATA, "models/2w0o.pdb.gz"), join(data, "2w0o.pdb.gz"));
  },
  optics: { "Pixel size": 1.5, Voltage: 300, Cs: 0.001, "Amplitude contrast": 0.07 },
  micrographs: 12,
  diameter: 130,
  symmetry: "O",
  resolution: 4.5,
  model: "2w0o.pdb.gz",
};
type Specimen = typeof APOFERRITIN;

async function queue(page: Page, next: string, values: Record<string, string | number> = {}) {
  await follow(page, next);
  for (const [label, value] of Object.entries(values)) await fill(page, label, value);
  await press(page, "Queue job");
  return finished(page);
}

async function enter(page: Page, server: Server, title: string) {
  await page.goto(server.setupLink);
  await fill(page, "Name", "admin");
  await fill(page, "Password", PASSWORD);
  await inspect(page, "setup");
  await fill(page, "Data folder", server.data);
  await press(page, "Create and sign in");
  await follow(page, "admin");
  await press(page, "Sign out");
  await page.getByRole("button", { name: "Sign in" }).waitFor();
  await fill(page, "Name", "admin");
  await fill(page, "Password", PASSWORD);
  await inspect(page, "sign-in");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Run the demo" }).waitFor();
  await inspect(page, "no-projects");
  await press(page, "New project");
  await fill(page, "Title", title);
  await inspect(page, "new-project");
  await press(page, "Create");
  await page.getByText("No jobs yet").waitFor();
  await inspect(page, "no-jobs");
}

async function importMicrographs(page: Page, specimen: Specimen) {
  await follow(page, "Import data");
  await press(page, "Add micrographs");
  await press(page, "Browse for micrographs");
  await page.getByRole("dialog").getByRole("button", { name: "micrographs" }).click();
  const all = page.getByRole("button", { name: new RegExp(`Use all .*\\(${specimen.micrographs}\\)`) });
  await all.waitFor();
  await inspect(page, "browser");
  await all.click();
  for (const [label, value] of Object.entries(specimen.optics)) await fill(page, label, value);
  await page.getByText("Cores", { exact: true }).waitFor();
  await inspect(page, "builder");
  await press(page, "Queue job");
  await finished(page);
}

async function curate(page: Page, specimen: Specimen) {
  await follow(page, "Curate");
  const { measures } = await api(page, "GET", "/projects/P1/jobs/J2/micrographs");
  const { values } = measures.find(({ name }: { name: string }) => name === "Streaking");
  await press(page, /^Streaking/);
  await fill(page, "Most, exactly", values.toSorted((a: number, b: number) => a - b).at(-2));
  const [withinLimit] = await tally(page);
  expect(withinLimit).toBeLessThan(specimen.micrographs);
  await page.locator(".tile").first().click();
  await page.keyboard.press("x");
  await expect.poll(() => tally(page)).toEqual([withinLimit - 1, specimen.micrographs]);
  await page.keyboard.press("ArrowRight");
  await inspect(page, "curate");
  expect((await saved(page)).micrographs).toBe(withinLimit - 1);
}

async function tunePicks(page: Page) {
  await follow(page, "Tune picks");
  const [, all] = await tally(page);
  const marks = () => page.locator("path.kept").getAttribute("d");
  const before = await marks();
  const { picks } = await api(page, "GET", "/projects/P1/jobs/J4/micrographs/0");
  await fill(page, "Least score, exactly", picks.score.toSorted((a: number, b: number) => a - b)[4]);
  expect((await marks()).length).toBeLessThan(before.length);
  await inspect(page, "picks");
  const [kept] = await tally(page);
  expect(kept).toBeLessThan(all);
  expect((await saved(page)).picks).toBe(kept);
}

async function chooseClasses(page: Page) {
  await follow(page, "Choose classes");
  await press(page, "None");
  await page.locator(".tile").first().click();
  expect((await tally(page))[0]).toBe(1);
  await fill(page, "Least score, exactly", 0.45);
  await inspect(page, "classes");
  const [, particles] = await tally(page);
  expect((await saved(page)).particles).toBe(particles);
}

async function viewMap(page: Page, specimen: Specimen) {
  await follow(page, "View in 3D");
  await expect.poll(async () => (await drawn(page)).share, { timeout: 120_000 }).toBeGreaterThan(0.05);
  const first = await drawn(page);
  const scene = await page.locator(".scene").boundingBox();
  await page.mouse.move(scene.x + 300, scene.y + 300);
  await page.mouse.down();
  await page.mouse.move(scene.x + 360, scene.y + 340, { steps: 3 });
  await page.mouse.up();
  await expect
    .poll(async () => (await drawn(page)).picture !== first.picture, { timeout: 120_000 })
    .toBe(true);
  await inspect(page, "map");
  await page.getByRole("slider", { name: "Threshold" }).press("End");
  await expect.poll(async () => (await drawn(page)).share, { timeout: 120_000 }).toBeLessThan(0.01);

  await page.getByLabel("Add a map or mask").selectOption("J10.mask");
  await page.locator("[aria-label='J10.mask'][aria-busy=false]").waitFor();
  if (!specimen.model) return;
  await press(page, "An atomic model…");
  await press(page, "Up");
  await page.getByRole("button", { name: specimen.model }).click();
  await page.locator(`[aria-label='${specimen.model}'][aria-busy=false]`).waitFor();
  await inspect(page, "model");
}

async function viewLocalResolution(page: Page) {
  await queue(page, "Measure local resolution");
  await inspect(page, "local-resolution");
  await follow(page, "View in 3D");
  await page.locator("[aria-label$='.filtered'][aria-busy=false]").waitFor();
  await expect.poll(async () => (await drawn(page)).share, { timeout: 120_000 }).toBeGreaterThan(0.05);
  await page.locator(".legend-bar").waitFor();
  await inspect(page, "coloured");
  const coloured = await drawn(page);
  await page.getByLabel("Colour by local resolution").uncheck();
  await expect
    .poll(async () => (await drawn(page)).picture !== coloured.picture, { timeout: 120_000 })
    .toBe(true);
}

async function exportPlots(page: Page) {
  const plot = page.locator("figure", { has: page.locator(".legend button") }).first();
  const file = (format: string) => downloaded(page, () => plot.getByText(format, { exact: true }).click());
  const label = (await plot.locator(".legend button").first().innerText()).trim();
  expect((await file("CSV")).toString()).toMatch(new RegExp(`\r\n"?${label}"?,[\\d.]+,[\\d.]+\r\n`));
  const svg = (await file("SVG")).toString();
  expect(svg).toContain(label);
  expect(svg).not.toContain("var(--");
  expect((await file("PNG")).subarray(1, 4).toString()).toBe("PNG");
}

async function pickByHand(page: Page) {
  await page.goto(page.url().replace(/jobs\/.*/, "jobs/J3/pick-by-hand?micrograph=2"));
  const { width, height } = await api(page, "GET", "/projects/P1/jobs/J3/micrographs/1");
  await page.locator(".micrograph image").waitFor();
  const area = await page.locator(".micrograph image").boundingBox();
  const click = (across: number, up: number) =>
    page.mouse.click(area.x + across * area.width, area.y + (1 - up) * area.height);
  for (const [across, up] of [
    [0.25, 0.75],
    [0.6, 0.5],
    [0.8, 0.9],
    [0.6, 0.5],
  ])
    await click(across, up);
  expect(await tally(page)).toEqual([2, 1]);
  await inspect(page, "pick-by-hand");
  expect((await saved(page)).picks).toBe(2);
  const { picks } = await api(page, "GET", `/projects/P1/jobs/${await finished(page)}/micrographs/1`);
  expect(picks.x[0] / width).toBeCloseTo(0.25, 1.7);
  expect(picks.y[0] / height).toBeCloseTo(0.75, 1.7);
  await follow(page, "Files");
  await press(page, "Open coordinates/");
  await page.getByRole("dialog").getByRole("button", { name: "Up", exact: true }).waitFor();
  await press(page, "Close");
}

async function tour(page: Page) {
  await page.keyboard.press("j");
  await page.locator(".card.job").nth(10).waitFor();
  await expect.poll(() => page.locator(".card.job img").count()).toBeGreaterThan(8);
  await inspect(page, "cards");
  await press(page, "Graph");
  await page.locator(".card.node").first().waitFor();
  await inspect(page, "graph");
  await press(page, "Table");
  await inspect(page, "table");
  await follow(page, "Compare FSC");
  await expect.poll(() => page.locator(".legend button").count()).toBe(2);
  await inspect(page, "compare");
  await page.keyboard.press("n");
  await page.getByRole("link", { name: "Refinement", exact: true }).waitFor();
  await inspect(page, "job-types");
  await press(page, "Light or dark");
  await page.goto(page.url().replace(/new$/, "jobs/J10"));
  await page.locator(".report").waitFor();
  await inspect(page, "refine-dark");
  await follow(page, "Log");
  await page.getByText("Ended: done").waitFor();
  await inspect(page, "log-dark");
  await follow(page, "Files");
  await inspect(page, "files-dark");
  expect((await downloaded(page, () => follow(page, "Download map.mrc"))).subarray(208, 212).toString()).toBe(
    "MAP ",
  );
}

async function journey(specimen: Specimen) {
  const server = await new Server().start();
  const { browser, page, errors } = await visit(server);
  try {
    specimen.place(server.data);
    await enter(page, server, specimen.title);
    await importMicrographs(page, specimen);
    await queue(page, "Fit the CTF");
    await inspect(page, "ctf");
    await curate(page, specimen);
    await queue(page, "Pick particles", { Diameter: specimen.diameter });
    await tunePicks(page);
    await queue(page, "Extract particles");
    await queue(page, "Classify in 2D");
    await inspect(page, "classify-2d");
    await chooseClasses(page);
    await queue(page, "Make a first map", { Symmetry: specimen.symmetry });
    await follow(page, "Refine");
    await press(page, "Queue job");
    await page.locator(".page-head .badge", { hasText: /Running|Done/ }).waitFor();
    await inspect(page, "running");
    const refined = await api(page, "GET", `/projects/P1/jobs/${await finished(page)}`);
    expect(refined.recipe.parameters).toEqual({
      diameter: `${specimen.diameter}`,
      symmetry: specimen.symmetry,
    });
    expect(refined.results.resolution).toBeLessThan(specimen.resolution);
    await inspect(page, "refine");
    await exportPlots(page);
    await viewMap(page, specimen);
    await follow(page, "Overview");
    await queue(page, "Sharpen");
    const sharpened = page.url();
    await pickByHand(page);
    await tour(page);
    await page.goto(sharpened);
    await viewLocalResolution(page);
    expect(errors).toEqual([]);
  } finally {
    if (process.env.FRAZIL_SCREENSHOTS)
      await page.screenshot({ path: join(process.env.FRAZIL_SCREENSHOTS, "last.png") });
    await browser.close();
    await server.close();
  }
}

test.skipIf(!CHROMIUM)("from simulated micrographs to a map", () => journey(SIMULATION));

if (process.env.FRAZIL_FULL) {
  const canRun = CHROMIUM && existsSync(join(DATA, "apoferritin"));
  test.skipIf(!canRun)("from the real apoferritin to a map", () => journey(APOFERRITIN));
}
