// Module hooks for bin/run.js. Package loading takes about 40% of an app's run time.
// @see https://nodejs.org/api/module.html#moduleregisterhooksoptions
const { readFileSync } = require("node:fs");
const { createRequire, registerHooks } = require("node:module");
const { join } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const LAZY_SCHEME = "lazy:";

/** Modules that a package requires eagerly and rarely uses, with the name of that package. */
const LAZY_DEPENDENCIES = new Map([
  ["archiver", "cdktf"],
  ["semver", "cdktf"],
  ["../locales/index.cjs", "zod"],
]);

const CDKTF_FILE_PATTERN = /node_modules\/(cdktf|@cdktf\/[\w-]+)\/lib\/.*\.js$/;

function shouldLoadLazily(specifier, { conditions, parentURL }) {
  if (!conditions.includes("require")) return false;
  // An app imports the provider's classes for every construct, and uses about half of them.
  if (specifier.startsWith("@cdktf/provider-google/lib/")) return true;
  const packageName = LAZY_DEPENDENCIES.get(specifier);
  return packageName && parentURL?.includes(`/node_modules/${packageName}/`);
}

/** Returns a proxy that requires the module at `url` on first use. */
function createLazyModule(url) {
  let moduleExports;
  const getExports = () => (moduleExports ??= createRequire(url)(fileURLToPath(url)));
  return new Proxy(() => {}, {
    get: (_target, key) => key === "__esModule" || getExports()[key],
    apply: (_target, thisArg, args) => getExports().apply(thisArg, args),
    ownKeys: () => Object.keys(getExports()),
    getOwnPropertyDescriptor: (_target, key) =>
      key in getExports()
        ? { value: getExports()[key], enumerable: true, configurable: true }
        : undefined,
  });
}

function enableLazyLoading() {
  const hooksPath = JSON.stringify(module.filename);
  registerHooks({
    resolve(specifier, context, nextResolve) {
      const resolution = nextResolve(specifier, context);
      return shouldLoadLazily(specifier, context)
        ? { url: LAZY_SCHEME + resolution.url }
        : resolution;
    },
    load(url, context, nextLoad) {
      if (!url.startsWith(LAZY_SCHEME)) return nextLoad(url, context);
      const targetUrl = JSON.stringify(url.slice(LAZY_SCHEME.length));
      const source = `module.exports = require(${hooksPath}).createLazyModule(${targetUrl});`;
      return { format: "commonjs", source, shortCircuit: true };
    },
  });
}

/** Inline source maps are two thirds of CDKTF's and the provider's files, and need no decoding. */
function stripInlineSourceMaps() {
  registerHooks({
    load(url, context, nextLoad) {
      if (!url.startsWith("file:") || !CDKTF_FILE_PATTERN.test(url)) return nextLoad(url, context);
      const contents = readFileSync(fileURLToPath(url));
      const mapOffset = contents.indexOf("\n//# sourceMappingURL=data:");
      const source = contents.toString("utf8", 0, mapOffset < 0 ? undefined : mapOffset);
      return { format: "commonjs", source, shortCircuit: true };
    },
  });
}

/** Lets an app that imports a checkout's lib/ by path find the package's other files. */
function resolveOwnPackage() {
  const url = pathToFileURL(join(module.path, "../package.json")).href;
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      specifier === "wpt-live/package.json"
        ? { url, shortCircuit: true }
        : nextResolve(specifier, context),
  });
}

/** Makes `require(path)` load `source`. Unlike `node:vm`, this uses Node.js's compile cache. */
function defineModule(path, source) {
  const moduleUrl = pathToFileURL(path).href;
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      specifier === path ? { url: moduleUrl, shortCircuit: true } : nextResolve(specifier, context),
    load: (url, context, nextLoad) =>
      url === moduleUrl
        ? { format: "commonjs", source, shortCircuit: true }
        : nextLoad(url, context),
  });
}

module.exports = {
  createLazyModule,
  defineModule,
  enableLazyLoading,
  resolveOwnPackage,
  stripInlineSourceMaps,
};
