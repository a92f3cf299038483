// Generates src/api.ts from the OpenAPI document of the built coddy. With --check, only compares.

import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { URL } from "node:url";

import openapiTS, { astToString } from "openapi-typescript";

import { Host } from "./browser/rig.mjs";

const NOTE = "// Generated from coddy's OpenAPI document by `npm run types`. Do not edit.\n\n";
const file = new URL("src/api.ts", import.meta.url);

async function fetchDocument() {
  const host = new Host({});
  try {
    const [address, token] = (await host.start()).split("#token=");
    const headers = { authorization: `Bearer ${token}` };
    return await (await globalThis.fetch(`${address}openapi.json`, { headers })).json();
  } finally {
    await host.remove();
  }
}

// The UI speaks ACP, so it needs the schemas and not the routes.
const document = { ...(await fetchDocument()), paths: {} };
const options = { rootTypes: true, rootTypesNoSchemaPrefix: true };
const types = NOTE + astToString(await openapiTS(document, options));

if (!process.argv.includes("--check")) writeFileSync(file, types);
else if (readFileSync(file, "utf8") !== types) {
  process.stderr.write("ui/src/api.ts is stale: run `npm run types`, and commit it\n");
  process.exitCode = 1;
}
