// A live session, followed and steered from its page.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHROMIUM } from "../build/chromium.ts";
import {
  MARKUP,
  PROGRAM,
  Server,
  api,
  drawn,
  fill,
  follow,
  inspect,
  press,
  visitSignedIn,
} from "./harness.ts";

const TO_A_MAP = !!process.env.FRAZIL_FULL;
const PATIENT = { timeout: 300_000 };

test.skipIf(!CHROMIUM)("a session shows its movies as they come, and is steered to its end", async () => {
  const server = await new Server().start();
  const { browser, page, errors } = await visitSignedIn(server);
  const [sim, watch] = ["sim", "scope"].map((name) => join(server.data, name));
  const headline = (label: string) =>
    page.locator(".headlines div", { hasText: label }).locator("dd").innerText();
  const phase = (text: string) => page.getByRole("status").getByText(text, { exact: true }).waitFor();
  try {
    const flags =
      "--kind movies --count 4 --width 512 --height 512 --pixel-size 5 --frames 4 --bfactor 900 --symmetry D4";
    execFileSync(PROGRAM, ["simulate", ...flags.split(" "), "--device", "cpu", "--out", sim], {
      stdio: "ignore",
    });
    const movies = readdirSync(join(sim, "movies"));
    const arrive = (i: number, name = movies[i]) => cpSync(join(sim, "movies", movies[i]), join(watch, name));
    mkdirSync(watch);
    await page.goto(server.url);
    await api(page, "POST", "/projects", { title: "Tonight" });
    const optics = { "pixel-size": 5, voltage: 300, cs: 2.7, dose: 50, gain: join(sim, "gain.mrc") };
    await api(page, "POST", "/projects/P1/jobs", {
      type: "live",
      parameters: {
        watch,
        ...optics,
        diameter: 125,
        symmetry: "D4",
        ...(!TO_A_MAP && { until: "particles" }),
      },
    });
    await page.goto(`${server.url}/projects/P1`);
    await follow(page, "Live session");
    await phase("Watching");
    await page.getByText("No movies yet").waitFor();

    arrive(0, `${MARKUP}.tif`);
    await page.getByRole("img", { name: MARKUP }).locator(".kept[d^=M]").waitFor();
    await press(page, "Pause");
    await phase("Paused");
    for (const i of [1, 2, 3]) arrive(i);
    writeFileSync(join(watch, "broken.tif"), "no movie");
    await expect.poll(() => headline("Backlog"), PATIENT).not.toBe("0");
    expect(await headline("Accepted")).toBe("1 of 1");
    await inspect(page, "live-paused");
    await press(page, "Resume");
    await expect.poll(() => headline("Accepted"), PATIENT).toBe("4 of 4");
    await expect
      .poll(() => page.getByRole("spinbutton", { name: "Micrograph" }).inputValue(), PATIENT)
      .toBe("4");

    const { measures } = await api(page, "GET", "/projects/P1/live/J1/movies");
    const defoci = measures.find(({ label }) => label === "rlnDefocusU").values;
    await fill(page, "Max defocus", Math.floor(Math.max(...defoci) - 1));
    await press(page, "Apply to all movies");
    await expect.poll(() => headline("Accepted"), PATIENT).toBe("3 of 4");
    await page
      .getByRole("spinbutton", { name: "Micrograph" })
      .fill(`${defoci.indexOf(Math.max(...defoci)) + 1}`);
    await page.getByText(/^Rejected: /).waitFor();
    await inspect(page, "live-rejected");
    await fill(page, "Max defocus", "");
    await press(page, "Picking");
    await fill(page, "Diameter", 130);
    await press(page, "Apply to all movies");
    await expect.poll(() => headline("Accepted"), PATIENT).toBe("4 of 4");
    expect((await api(page, "GET", "/projects/P1/live/J1")).settings.diameter).toBe(130);

    await press(page, "Finish");
    await press(page, "Finish it");
    await phase("Finished");
    await page.getByText("broken.tif").first().waitFor();
    if (TO_A_MAP) {
      await page.getByRole("img", { name: "Resolution against time" }).waitFor();
      await page
        .getByRole("img", { name: /^Class \d+$/ })
        .first()
        .waitFor();
      await expect.poll(async () => (await drawn(page)).share, PATIENT).toBeGreaterThan(0.02);
    }
    await press(page, "Light or dark");
    await inspect(page, "live-dark");
    expect(await page.locator(".injected, img[src=x]").count()).toBe(0);
    expect(errors).toEqual([]);
  } finally {
    await api(page, "POST", "/projects/P1/jobs/J1/cancel", { now: true }).catch(() => undefined);
    await browser.close();
    await server.close();
  }
});
