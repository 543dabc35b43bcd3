// The system's Chromium, for the tests and the benchmark. Playwright downloads no browser.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export const CHROMIUM =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);

/** WebGL is drawn in software, as a test's machine has no GPU. */
export const launch = () =>
  chromium.launch({ executablePath: CHROMIUM, args: ["--enable-unsafe-swiftshader", "--no-proxy-server"] });
