// A host and a page of its own for each test. SHOTS names a folder for screenshots.

import process from "node:process";

import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";

import { Host, launch } from "./rig.mjs";

const SIZES = { desktop: { width: 1280, height: 860 }, phone: { width: 375, height: 740 } };

/** Call it once in a file. What it gives starts a host, which `prepare` may fill first. */
export function visitor() {
  let browser;
  vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 });
  beforeAll(async () => void (browser = await launch()));
  afterAll(() => browser.close());
  return async (script, settings, prepare) => {
    const [host, complaints] = [new Host(script, settings), []];
    const page = await browser.newPage({ viewport: SIZES.desktop });
    page.on("pageerror", (error) => complaints.push(error.message));
    prepare?.(host);
    const link = await host.start();
    onTestFinished(async () => {
      await page.close();
      await host.remove();
      expect(complaints).toEqual([]);
    });
    await page.goto(link);
    await seen(page, "What shall we work on?");
    return { host, page, link, tasks: page.getByRole("complementary", { name: "Tasks" }) };
  };
}

export const seen = (within, text) => within.getByText(text).first().waitFor();
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const tab = (page, name) => page.locator(".tab", { hasText: name }).click();

/** At both widths and in both themes. `pane` is the tab that shows it on a phone. */
export async function shoot(page, name, pane) {
  if (!process.env.SHOTS) return;
  for (const size of ["phone", "desktop"]) {
    await page.setViewportSize(SIZES[size]);
    if (size === "phone") await tab(page, pane);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${process.env.SHOTS}/${name}-${size}-${colorScheme}.png` });
    }
  }
}
