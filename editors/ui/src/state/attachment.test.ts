import { expect, test } from "vitest";

import { attachmentIn, linkTo } from "./attachment";

test("a link survives any name, and is known again as coddy stores it", () => {
  const link = linkTo("app/[id] #1.ts", "/my shop/");
  const uri = "file:///my%20shop/app/%5Bid%5D%20%231.ts";
  expect(link.block).toEqual({ type: "resource_link", name: "app/[id] #1.ts", uri });
  expect(attachmentIn({ type: "text", text: `[app/[id] #1.ts](${uri})` })).toEqual(link);
  expect(attachmentIn({ type: "text", text: `See [a](${uri})` })).toBeUndefined();
});
