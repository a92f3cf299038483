// Scheduled jobs on the web page, in real Chromium.

import { readFileSync } from "node:fs";
import { URL } from "node:url";

import { expect, test } from "vitest";

import { button, seen, shoot, visitor } from "./visit.mjs";

const visit = visitor();
const SCRIPT = [{ when: "Count the stock", replies: [{ text: "Twelve crates are left." }] }];
const ON = { scheduler: { enable: true } };
const STOCK =
  '---\nschedule: "0 9 29 2 *"\ndescription: Keeps the list true.\n---\nCount the stock.';

const listed = (page, name) =>
  page.getByRole("navigation", { name: "History" }).getByRole("button", { name });
const view = (page) => page.getByRole("region", { name: "Job" });
const runs = (page) => view(page).getByRole("list", { name: "Runs" }).getByRole("button");

test("a job opens before its first run, runs now, and leads to a run and back", async () => {
  const { page } = await visit(SCRIPT, ON, (host) =>
    host.write(".coddy/scheduler/stock.md", STOCK),
  );
  await listed(page, /^stock/).click();
  for (const text of ["0 9 29 2 *", "Count the stock.", "It has not run yet."]) {
    await seen(view(page), text);
  }
  expect(await page.getByRole("textbox", { name: "Message" }).count()).toBe(0);
  await button(page, "Run now").click();
  await seen(runs(page), "succeeded");
  await button(page, "Run now").click();
  await seen(runs(page).nth(1), "succeeded");
  await shoot(page, "job", "Chat");
  await runs(page).last().click();
  await seen(page.getByRole("region", { name: "Conversation" }), "Twelve crates");
  await page.getByRole("button", { name: "Back to the job's runs" }).click();
  await seen(view(page), "Count the stock.");
});

test("a job that is made and run elsewhere shows without a reload", async () => {
  const { host, page, link } = await visit(SCRIPT, ON);
  host.write(".coddy/scheduler/stock.md", STOCK);
  await listed(page, /^stock/).click();
  const token = readFileSync(host.path(".coddy/serve-token"), "utf8").trim();
  for (const place of [0, 1]) {
    const started = await page.request.post(new URL("/coddy/scheduler/jobs/stock/run", link).href, {
      headers: { authorization: `Bearer ${token}` },
    });
    expect(started.status()).toBe(202);
    await runs(page).nth(place).waitFor();
    await seen(runs(page).first(), "succeeded");
  }
});

test("a project's job says that it needs approval, and cannot be run", async () => {
  const { page } = await visit(SCRIPT, ON, (host) =>
    host.write("shop/.coddy/scheduler/stock.md", STOCK),
  );
  await listed(page, /^stock/).click();
  await seen(view(page), "coddy jobs trust stock");
  expect(await button(page, "Run now").isDisabled()).toBe(true);
});
