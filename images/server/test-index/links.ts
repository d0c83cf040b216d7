// Builds every URL that the index links to.
import {
  getParentDirectory,
  INDEX_ROOT,
  splitTestUrl,
  type SiteInfo,
  type TestEntry,
  type TestFlag,
} from "./model.js";

export const encodePath = (path: string): string =>
  encodeURI(path).replace(/[?#]/g, encodeURIComponent);

export const getIndexUrl = (path: string): string => INDEX_ROOT + encodePath(path);

/** Returns the origin on which wptrunner would run a test with `flags`. */
function getOrigin({ host, ports }: SiteInfo, flags: readonly TestFlag[]): string {
  const protocol = flags.includes("h2") ? "h2" : flags.includes("https") ? "https" : "http";
  const [scheme, defaultPort] = protocol === "http" ? ["http", 80] : ["https", 443];
  const portSuffix = ports[protocol] === defaultPort ? "" : `:${ports[protocol]}`;
  return `${scheme}://${flags.includes("www") ? "www." : ""}${host}${portSuffix}`;
}

export function getTestUrl(site: SiteInfo, test: TestEntry): string {
  const { path, variant } = splitTestUrl(test);
  return getOrigin(site, test.flags) + encodePath(path) + variant;
}

/** wptrunner loads a reference from the origin of its test. `url` is already a URL reference. */
export function getReferenceUrl(site: SiteInfo, test: TestEntry, url: string): string {
  return url.startsWith("/") ? getOrigin(site, test.flags) + url : "about:blank";
}

/**
 * Returns the page that shows a reftest beside its references. It is on the test's origin, which
 * avoids mixed content, except that the h2 port does not serve the index.
 */
export function getComparisonUrl(site: SiteInfo, test: TestEntry): string {
  const flags = test.flags.map((flag) => (flag === "h2" ? "https" : flag));
  return getOrigin(site, flags) + getIndexUrl(test.url);
}

/** Falls back to the served file if the repository is not on GitHub. */
export function getSourceUrl({ githubUrl, commit }: SiteInfo, path: string): string {
  const view = path.endsWith("/") ? "tree" : "blob";
  return (githubUrl ? `${githubUrl}/${view}/${commit}` : "") + encodePath(path);
}

/** wpt.fyi takes the file name and the variant as one path segment. */
export function getResultsUrl(directory: string, testName = ""): string {
  return `https://wpt.fyi/results${encodePath(directory)}${encodeURIComponent(testName)}`;
}

export function getTestResultsUrl({ url, sourcePath }: TestEntry): string {
  const directory = getParentDirectory(sourcePath);
  return getResultsUrl(directory, url.slice(directory.length));
}

/** The runner does not decode its `path` parameter, so the slashes stay unencoded. */
export function getRunnerUrl(site: SiteInfo, directory: string): string {
  return `${getOrigin(site, [])}/tools/runner/index.html?path=${encodePath(directory)}`;
}

/** Returns the web page of a git remote on GitHub, without any credentials in `repositoryUrl`. */
export function getGithubUrl(repositoryUrl: string): string | undefined {
  const pattern = /^https:\/\/(?:[^/]*@)?github\.com\/([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/;
  const repositoryName = pattern.exec(repositoryUrl)?.[1];
  return repositoryName && `https://github.com/${repositoryName}`;
}
