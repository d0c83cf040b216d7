import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { isAlias, isMap, type Node, type Scalar, stringify, type YAMLMap } from "yaml";
import { getDeploymentPath, loadDeployment, parseDeployment } from "../../lib/config/load";
import { YamlFile } from "../../lib/config/yaml-file";
import { parseImageReference } from "../../lib/schemas/image-reference";
import { UserError } from "../../lib/user-error";
import { createGoogleClient, type GoogleClient } from "../google/client";
import { getImageTag } from "../google/image-tag";
import { writeFileAtomic } from "../write-file";

interface Pin {
  readonly section: "images" | "vms";
  readonly key: string;
  readonly oldValue?: string;
  /** Undefined if the image has no Artifact Registry tag to resolve. */
  readonly newValue?: string;
}

async function resolveImagePin(google: GoogleClient, key: string, oldValue: string): Promise<Pin> {
  const { name, registry } = parseImageReference(oldValue);
  const tag = getImageTag(oldValue);
  if (!registry || !tag) return { section: "images", key, oldValue };
  const { project, location, repository, image } = registry;
  const repositoryPath = `projects/${project}/locations/${location}/repositories/${repository}`;
  const path = `${repositoryPath}/packages/${encodeURIComponent(image)}/tags/${tag}`;
  const tagResource = await google.get<{ version: string }>("ARTIFACT_REGISTRY", path);
  if (!tagResource) {
    throw new UserError(
      `images.${key}: ${name}:${tag} does not exist. Push the image, or correct the reference.`,
    );
  }
  return {
    section: "images",
    key,
    oldValue,
    newValue: `${name}:${tag}@${tagResource.version.split("/").at(-1)}`,
  };
}

async function resolveCosPin(
  google: GoogleClient,
  family: string,
  oldValue?: string,
): Promise<Pin> {
  const path = `projects/cos-cloud/global/images/family/${family}`;
  const image = await google.get<{ name: string }>("COMPUTE", path);
  if (!image) {
    throw new UserError(
      `vms.cosFamily: ${family} has no current image. ` +
        "`gcloud compute images list --project cos-cloud --no-standard-images` lists the families.",
    );
  }
  return { section: "vms", key: "cosImage", oldValue, newValue: image.name };
}

const spliceString = (
  yamlSource: string,
  start: number,
  end: number,
  replacement: string,
): string => yamlSource.slice(0, start) + replacement + yamlSource.slice(end);

/** Replaces the value of `scalar`, keeping its quotes if possible, or else writes `literal`. */
function replaceScalar(yamlSource: string, scalar: Scalar, value: string, literal: string): string {
  const [start = 0, end = 0] = scalar.range ?? [];
  if (start === end)
    return spliceString(
      yamlSource,
      start,
      end,
      yamlSource[end] === "#" ? `${literal} ` : ` ${literal}`,
    );
  const offset = scalar.value ? yamlSource.slice(start, end).lastIndexOf(String(scalar.value)) : -1;
  if (offset < 0) return spliceString(yamlSource, start, end, literal);
  return spliceString(
    yamlSource,
    start + offset,
    start + offset + String(scalar.value).length,
    value,
  );
}

function addMapEntry(yamlSource: string, map: YAMLMap, entry: object): string {
  const [start = 0, end = 0] = map.range ?? [];
  if (map.flow) {
    const comma = map.items.length > 0 ? "," : "";
    return spliceString(
      yamlSource,
      start + 1,
      start + 1,
      JSON.stringify(entry).slice(1, -1) + comma,
    );
  }
  const newline = /\r\n?|\n/.exec(yamlSource)?.[0] ?? "\n";
  const indent = " ".repeat(start - yamlSource.lastIndexOf(newline.slice(-1), start) - 1);
  const lines = `\n${stringify(entry).trimEnd()}`.replaceAll("\n", newline + indent);
  const offset = yamlSource.slice(0, end).trimEnd().length;
  return spliceString(yamlSource, offset, offset, lines);
}

/**
 * Sets `section.key` in YAML or JSON source to `value`, which must need no escaping. Edits only the
 * node's source range, because serializing the document again would change its formatting.
 */
export function setYamlValue(
  yamlSource: string,
  section: string,
  key: string,
  value: string,
): string {
  const { document } = new YamlFile(yamlSource, "the deployment file");
  const getChildNode = (map: YAMLMap, name: string): Node | undefined => {
    const node: Node | undefined = map.get(name, true);
    return isAlias(node) ? node.resolve(document) : node;
  };
  const root = document.contents as YAMLMap;
  const entry = { [key]: value };
  const map = getChildNode(root, section);
  if (!map) return addMapEntry(yamlSource, root, { [section]: entry });
  if (!isMap(map)) return replaceScalar(yamlSource, map as Scalar, value, JSON.stringify(entry));
  const scalar = getChildNode(map, key);
  return scalar
    ? replaceScalar(yamlSource, scalar as Scalar, value, JSON.stringify(value))
    : addMapEntry(yamlSource, map, entry);
}

function writePins(file: string, pins: Pin[]): void {
  const [, byteOrderMark = "", originalSource = ""] =
    /^(\uFEFF?)(.*)$/s.exec(readFileSync(file, "utf8")) ?? [];
  const expected = parseDeployment(originalSource, file);
  let yamlSource = originalSource;
  for (const { section, key, newValue = "" } of pins) {
    yamlSource = setYamlValue(yamlSource, section, key, newValue);
    expected[section] = { ...expected[section], [key]: newValue } as never;
  }
  // Editing an anchored node also changes every alias of that node.
  if (!isDeepStrictEqual(parseDeployment(yamlSource, file), expected)) {
    throw new UserError(
      `${file}: pinning would change other settings too, through an alias or a merge key. Replace the alias with its value.`,
    );
  }
  writeFileAtomic(file, byteOrderMark + yamlSource);
}

function formatPin({ section, key, oldValue, newValue }: Pin): string {
  const field = `${section}.${key}`;
  if (!newValue) return `${field}: unchanged, no Artifact Registry tag to resolve`;
  return newValue === oldValue
    ? `${field}: up to date`
    : `${field}:\n  - ${oldValue ?? "(unset)"}\n  + ${newValue}`;
}

export async function runPin({ cos }: { cos: boolean }): Promise<void> {
  const file = getDeploymentPath();
  const { images, vms } = loadDeployment(file);
  const google = await createGoogleClient();
  const pins = await Promise.all([
    ...Object.entries(images).map(([key, image]) => resolveImagePin(google, key, image)),
    ...(cos ? [resolveCosPin(google, vms.cosFamily, vms.cosImage)] : []),
  ]);
  const changedPins = pins.filter(({ oldValue, newValue }) => newValue && newValue !== oldValue);
  if (changedPins.length > 0) writePins(file, changedPins);
  console.log(pins.map(formatPin).join("\n"));
  if (changedPins.length === 0) return;
  console.log(
    process.env.WPT_LIVE_REHEARSAL
      ? `Wrote the rehearsal's copy of ${file}. Your next edit of the original discards these pins.`
      : `Wrote ${file}. \`wpt-live review\` shows what it changes.`,
  );
}
