#!/usr/bin/env node
require("./node-version");
const { existsSync } = require("node:fs");
const { dirname, join } = require("node:path");

// Only a checkout contains scripts/build.js. A checkout runs the source, because dist/ may be stale.
const packageRoot = dirname(require.resolve("../package.json"));
if (existsSync(join(packageRoot, "scripts/build.js"))) {
  require("./run").run(join(packageRoot, "cli/main.ts"), []);
} else {
  require("../dist/cli.js");
}
