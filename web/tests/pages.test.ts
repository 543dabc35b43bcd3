// The pages round the jobs, and what they do with users' text, failures and a server that goes away.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { CHROMIUM } from "../build/chromium.ts";
import {
  MARKUP,
  PASSWORD,
  Server,
  api,
  downloaded,
  fill,
  finished,
  follow,
  inspect,
  press,
  visitSignedIn,
} from "./harness.ts";

const TINY = { type: "simulate", parameters: { count: 20, box: 32, "pixel-size": 6 } };

describe.skipIf(!CHROMIUM)("the app", () => {
  let server: Server, browser: Browser, page: Page, errors: string[];
  const open = (path: string) => page.goto(server.url + path);
  const newProject = async (title: string) =>
    `/projects/${(await api(page, "POST", "/projects", { title })).id}`;

  beforeAll(async () => {
    server = await new Server().start();
    ({ browser, page, errors } = await visitSignedIn(server));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await server?.close();
  });

  test("needs under 300 kB of compressed script for its first page", async () => {
    await open("/");
    await page.getByText("No projects yet").waitFor();
    const sizes = await page.evaluate(() =>
      (performance.getEntriesByType("resource") as PerformanceResourceTiming[])
        .filter(({ name }) => name.endsWith(".js"))
        .map((script) => script.encodedBodySize),
    );
    expect(Math.min(...sizes)).toBeGreaterThan(0);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(300_000);
  });

  test("keeps markup as text, and shows a failure's cause and remedy first", async () => {
    const project = await newProject(MARKUP);
    const name = `${MARKUP}.mrc`;
    writeFileSync(join(server.data, name), "no map");
    await open(`${project}/new?type=import`);
    await press(page, "Add map");
    await press(page, "Browse for map");
    await page.getByRole("button", { name }).click();
    await fill(page, "Title", MARKUP);
    await press(page, "Queue job");
    await finished(page, "Failed");
    expect(await page.locator(".page-head + *").innerText()).toContain(name);
    await press(page, "Edit title, notes and tags");
    await fill(page, "Notes", MARKUP);
    await fill(page, "Tags", `${MARKUP}, plain`);
    await press(page, "Save");
    await page.locator(".notes", { hasText: MARKUP }).waitFor();
    await inspect(page, "failed");
    for (const path of ["/jobs/J1", "/jobs/J1/log", "", "?view=table", "?view=graph", "/../.."]) {
      await open(project + path);
      await page.locator("main").getByText(MARKUP).first().waitFor();
      expect(await page.locator(".injected, img[src=x]").count()).toBe(0);
    }
    await open(`${project}/jobs/J1/files`);
    const report = (await downloaded(page, () => follow(page, "Download report.html"))).toString();
    expect(report).toContain("&lt;img src=x");
    expect(report).not.toContain("<img src=x");
  });

  test("finds, clones, cleans, retries and deletes jobs", async () => {
    const project = await newProject("Housekeeping");
    await api(page, "POST", `${project}/jobs`, { ...TINY, title: "First", tags: ["keep"] });
    await open(`${project}/jobs/J1`);
    await finished(page);
    await follow(page, "Clone");
    expect(await page.getByLabel("Count", { exact: true }).inputValue()).toBe("20");
    await fill(page, "Count", 21);
    await page.keyboard.press("Enter");
    await page.reload();
    expect(await page.getByLabel("Count", { exact: true }).inputValue()).toBe("21");
    await press(page, "Queue job");
    expect(await finished(page)).toBe("J2");

    await press(page, "Clean");
    await page.getByRole("button", { name: /^Clean, freeing/ }).waitFor();
    await inspect(page, "clean");
    await press(page, /^Clean, freeing/);
    await press(page, "Retry");
    await press(page, "Queue it");
    await page.locator(".badge.done").waitFor();
    await page.getByRole("dialog").waitFor({ state: "detached" });

    const titles = () => page.locator(".card.job h2").allInnerTexts();
    await open(`${project}?tag=keep`);
    await expect.poll(titles).toEqual(["J1 First"]);
    await page.getByLabel("Tag").selectOption("");
    await page.locator("h1").click();
    await page.keyboard.press("/");
    await page.keyboard.type("j2");
    await expect.poll(titles).toEqual(["J2 Simulate"]);
    await follow(page, "J2 Simulate");
    await press(page, "Delete");
    await press(page, /^Delete, freeing/);
    await expect.poll(titles).toEqual(["J1 First"]);
    // The job's page may have asked once more before it was left.
    errors.splice(0, Infinity, ...errors.filter((text) => !/404.*\/jobs\/J2/.test(text)));
  });

  test("manages users, sharing, tokens and folders, and shows the queue and the host", async () => {
    const project = await newProject("Shared");
    // What is typed before the list has come must stay.
    let release = () => {};
    const typed = new Promise<void>((resolve) => (release = resolve));
    await page.route("**/api/v1/users", (route) => typed.then(() => route.continue()), { times: 1 });
    await open("/users");
    await fill(page, "Name", "guest");
    await fill(page, "Password", PASSWORD);
    release();
    await page.getByRole("cell", { name: "admin", exact: true }).waitFor();
    await press(page, "Add");
    await page.getByRole("cell", { name: "guest", exact: true }).waitFor();
    await inspect(page, "users");
    await open(`${project}/settings`);
    await page.getByLabel("User", { exact: true }).selectOption("guest");
    await press(page, "Share");
    await page.getByRole("cell", { name: "Viewer" }).waitFor();
    await inspect(page, "settings");
    await follow(page, "admin");
    await fill(page, "What it is for", "notebook");
    await press(page, "Make a token");
    const headers = { Authorization: `Bearer ${await page.locator(".copyable code").innerText()}` };
    const status = async () => (await fetch(`${server.url}/api/v1/projects`, { headers })).status;
    expect(await status()).toBe(200);
    await inspect(page, "account");
    await press(page, "Revoke notebook");
    await expect.poll(status).toBe(401);
    await follow(page, "System");
    await page.getByText("Processor").waitFor();
    await page.getByRole("cell", { name: server.data, exact: true }).waitFor();
    await inspect(page, "system");
    await follow(page, "Projects");
    await page.getByRole("link", { name: "Shared" }).waitFor();
    await inspect(page, "projects");

    const guest = await browser.newPage();
    await guest.goto(server.url + project);
    await fill(guest, "Name", "guest");
    await fill(guest, "Password", PASSWORD);
    await press(guest, "Sign in");
    await guest.getByText("No jobs yet").waitFor();
    expect(await guest.getByRole("link", { name: /New job|Import data|Users/ }).count()).toBe(0);
    await guest.close();
  });

  test("offers the demo, shows it in the queue, and stops it", async () => {
    await open("/");
    await press(page, "Run the demo");
    await page.getByRole("link", { name: "J2 From movies to a map" }).waitFor();
    const project = new URL(page.url()).pathname;
    await follow(page, "Queue");
    await page.getByRole("link", { name: "J2 Automatic processing" }).waitFor();
    await inspect(page, "queue");
    await follow(page, "J2 Automatic processing");
    await press(page, "Stop");
    await press(page, "Stop it");
    await finished(page, "Cancelled");
    await api(page, "POST", `${project}/jobs/J1/cancel`, { now: true });
  });

  test("asks again if a job changes while its page's first answer is on its way", async () => {
    const project = await newProject("Late");
    await api(page, "POST", `${project}/jobs`, TINY);
    await open(project);
    await page.locator(".badge.done").waitFor();
    await page.route(
      `**/api/v1${project}/jobs/J1`,
      async (route) => {
        const response = await route.fetch();
        await api(page, "PATCH", `${project}/jobs/J1`, { title: "Renamed" });
        await page.waitForTimeout(1500);
        await route.fulfill({ response });
      },
      { times: 1 },
    );
    await follow(page, "J1 Simulate");
    await page.getByRole("heading", { name: "J1 Renamed", level: 1 }).waitFor();
  });

  test("catches up by itself after the server is restarted", async () => {
    const project = await newProject("Restart");
    await api(page, "POST", `${project}/jobs`, TINY);
    await open(project);
    await page.locator(".badge.done").waitFor();
    await server.kill();
    await page.getByText("Reconnecting…").waitFor();
    const folder = join(server.data, "frazil-projects/restart");
    writeFileSync(
      join(folder, "J1/notes.json"),
      JSON.stringify({ format_version: 1, title: "Meanwhile", text: "", tags: [] }),
    );
    await server.start();
    await page.getByRole("link", { name: "J1 Meanwhile" }).waitFor();
    await api(page, "POST", `${project}/jobs`, TINY);
    await page.locator(".badge.done").nth(1).waitFor();
    expect(await page.getByText("Reconnecting…").count()).toBe(0);
    // The browser itself reports each connection that fails.
    errors.splice(0, Infinity, ...errors.filter((text) => !text.includes("net::ERR_")));
  });
});
