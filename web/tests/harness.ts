// A server of the test's own, and Chromium to look at it with.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { launch } from "../build/chromium.ts";

export const PROGRAM = process.env.FRAZIL_PROGRAM ?? join(import.meta.dirname, "../../bin/frazil");
export const PASSWORD = "correct horse";

export const MARKUP = `<img src=x onerror=alert(1)><b class="injected">&amp;`;

export class Server {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "frazil-")));
  data = join(this.folder, "data");
  url = "";
  setupLink = "";
  private process?: ChildProcess;

  async start() {
    mkdirSync(this.data, { recursive: true });
    const env = { ...process.env, FRAZIL_HOME: join(this.folder, "instance"), CUDA_VISIBLE_DEVICES: "" };
    const port = this.url ? new URL(this.url).port : "0";
    const child = spawn(PROGRAM, ["serve", "--port", port], { env, stdio: ["ignore", "pipe", "pipe"] });
    this.process = child;
    for await (const line of createInterface(child.stdout)) {
      const address = line.slice(line.indexOf("http"));
      if (address.includes("/setup")) this.setupLink = address;
      else this.url = address;
      if (this.setupLink) return this;
    }
    throw new Error(`frazil serve did not start: ${(await child.stderr.toArray()).join("")}`);
  }

  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }

  async close() {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** A browser's page that remembers every error on its console, and every request that leaves the server. */
export async function visit(server: Server) {
  const browser = await launch();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, locale: "en-GB" });
  page.setDefaultTimeout(Number(process.env.FRAZIL_PATIENCE ?? 300_000));
  const errors: string[] = [];
  page.on("console", (message) => {
    if (message.type() === "error") errors.push(`${message.text()} ${message.location().url}`);
  });
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", (dialog) => errors.push(`a script ran: ${dialog.message()}`));
  page.on("request", (request) => {
    if (!request.url().includes(server.url) && !request.url().startsWith("data:")) errors.push(request.url());
  });
  return { browser, page, errors };
}

/** The same, as the administrator of a new server. */
export async function visitSignedIn(server: Server) {
  const visitor = await visit(server);
  await visitor.page.request.post(`${server.url}/api/v1/setup`, {
    headers: { Authorization: `Bearer ${server.setupLink.replace(/.*=/, "")}` },
    data: { name: "admin", password: PASSWORD, folders: [server.data] },
  });
  return visitor;
}

async function settle(page: Page) {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  await page.waitForFunction(() =>
    [...document.images].every((one) => one.complete || one.loading === "lazy"),
  );
}

/** Fails on a serious finding of axe. Where FRAZIL_SCREENSHOTS names a folder, it leaves pictures there. */
export async function inspect(page: Page, name: string) {
  await settle(page);
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = (await page.evaluate("axe.run({ resultTypes: ['violations'] })")) as axe.AxeResults;
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const findings = serious.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect.soft(findings, name).toEqual([]);

  const folder = process.env.FRAZIL_SCREENSHOTS;
  for (const [width, height] of folder
    ? [
        [1920, 1080],
        [1280, 800],
      ]
    : []) {
    await page.setViewportSize({ width, height });
    await page.waitForTimeout(400);
    await settle(page);
    await page.screenshot({ path: join(folder, `${name}-${width}.png`) });
  }
}

export const press = (page: Page, name: string | RegExp) =>
  page.getByRole("button", { name, exact: true }).click();
export const follow = (page: Page, name: string | RegExp) =>
  page.getByRole("link", { name, exact: true }).first().click();
export const fill = (page: Page, label: string, text: string | number) =>
  page.getByLabel(label, { exact: true }).fill(String(text));

/** Waits on a job's page, without loading it again, and returns the job's name. */
export async function finished(page: Page, state = "Done") {
  await page.waitForURL(/\/jobs\/J\d+$/);
  const badge = page.locator(".page-head .badge", { hasNotText: /Queued|Running/ });
  expect(await badge.textContent(), (await page.getByRole("alert").allTextContents()).join()).toBe(state);
  return page.url().replace(/.*\//, "");
}

export async function api(page: Page, method: string, path: string, data?: object) {
  const response = await page.request.fetch(new URL(`/api/v1${path}`, page.url()).href, { method, data });
  expect(response.ok(), await response.text()).toBe(true);
  return response.json();
}

/** The numbers in the line that says what would be saved. */
export async function tally(page: Page) {
  const text = await page.locator("p[role=status]").innerText();
  return [...text.replaceAll(",", "").matchAll(/\d+/g)].map(Number);
}

export async function saved(page: Page) {
  await press(page, "Save as a job");
  await finished(page);
  return (await api(page, "GET", new URL(page.url()).pathname)).results;
}

/** Of a canvas, once all is drawn: the share of its pixels that are blue, the share that are orange, and the picture. */
export async function drawn(page: Page, canvas = page.locator(".scene canvas")) {
  await page.locator("[aria-busy=false]").first().waitFor();
  await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
  const picture = (await canvas.screenshot()).toString("base64");
  const [share, orange] = await page.evaluate(async (text) => {
    const image = await createImageBitmap(
      new Blob([Uint8Array.from(atob(text), (one) => one.charCodeAt(0))]),
    );
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const { data } = context.getImageData(0, 0, image.width, image.height);
    return [1, -1].map(
      (sign) =>
        data.filter((red, i) => i % 4 === 0 && sign * (data[i + 2] - red) > 30).length / (data.length / 4),
    );
  }, picture);
  return { share, orange, picture };
}

export async function downloaded(page: Page, start: () => Promise<unknown>) {
  const [download] = await Promise.all([page.waitForEvent("download"), start()]);
  return Buffer.concat(await (await download.createReadStream()).toArray());
}
