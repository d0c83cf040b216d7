#!/usr/bin/env node
// Runs a TypeScript program: `node bin/run.js FILE [ARGUMENT…]`. Compilation takes tens of
// milliseconds, so there is no build cache that could become stale.
require("./node-version");
const console = require("node:console");
const { enableCompileCache, SourceMap } = require("node:module");
const { dirname, resolve } = require("node:path");
const { setImmediate } = require("node:timers/promises");
const { bundleProgram } = require("./bundle");
const {
  defineModule,
  enableLazyLoading,
  resolveOwnPackage,
  stripInlineSourceMaps,
} = require("./module-hooks");

/** Maps stack frames to source files. `--enable-source-maps` would read every package's map. */
function enableSourceMappedTraces(bundlePath, sourceMapJson) {
  let sourceMap;
  const formatFrame = (frame) => {
    if (frame.getFileName() !== bundlePath) return String(frame);
    sourceMap ??= new SourceMap(JSON.parse(sourceMapJson));
    const [line, column] = [frame.getLineNumber(), frame.getColumnNumber()];
    const origin = sourceMap.findOrigin(line, column);
    if (!origin.fileName) return String(frame);
    const sourcePath = resolve(dirname(bundlePath), origin.fileName);
    const location = `${sourcePath}:${origin.lineNumber}:${origin.columnNumber}`;
    return String(frame).replace(`${bundlePath}:${line}:${column}`, () => location);
  };
  Error.prepareStackTrace = (error, frames) =>
    [Error.prototype.toString.call(error), ...frames.map(formatFrame)].join("\n    at ");
  // Node.js's default handler would print a line of the bundle instead of the source.
  process.on("uncaughtException", (error) => {
    console.error(error?.constructor?.name === "UserError" ? error.message : error);
    process.exit(1);
  });
}

/**
 * Compiles and runs `path`. `preloadedPackages` load while the esbuild child process compiles.
 * This function is public as `wpt-live/run`: each project's cdktf.json calls it by name.
 */
async function run(path, preloadedPackages = ["cdktf", "yaml", "zod"]) {
  const entryPath = resolve(path);
  const bundlePath = `${entryPath}.bundle`;
  const pendingBundle = bundleProgram(entryPath, bundlePath).catch(() => process.exit(1));
  enableCompileCache(); // Node.js validates each entry against its source.
  enableLazyLoading();
  stripInlineSourceMaps();
  resolveOwnPackage();
  await setImmediate();
  preloadedPackages.forEach((packageName) => require(packageName));
  const { code, sourceMapJson } = await pendingBundle;
  enableSourceMappedTraces(bundlePath, sourceMapJson);
  // The bundle starts on the wrapper's line, so that its line numbers match the source map.
  defineModule(bundlePath, `module.exports = async (module) => {${code}\n};`);
  await require(bundlePath)({ exports: {} });
}

if (require.main === module) run(...process.argv.splice(2, 1));
module.exports = { run };
