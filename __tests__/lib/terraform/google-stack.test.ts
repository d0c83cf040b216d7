import { ComputeAddress } from "@cdktf/provider-google/lib/compute-address";
import { ComputeNetwork } from "@cdktf/provider-google/lib/compute-network";
import { Construct } from "constructs";
import { GoogleStack } from "../../../lib";
import { ImportBlocks } from "../../../lib/terraform/import-blocks";
import { listAddresses, synthStack } from "../../support/synth";

const synthConstructs = (addConstructs) =>
  synthStack((app) =>
    addConstructs(new GoogleStack(app, "test", { project: "test-project", region: "us-east1" })),
  );

test("GoogleStack disables request batching, which loses an IAM grant on SIGINT", () => {
  const { provider } = synthConstructs(() => {});
  expect(provider.google[0].batching).toEqual([{ enable_batching: false }]);
});

test("GoogleStack derives logical IDs from construct paths, without a hash", () => {
  const stackJson = synthConstructs((stack) => {
    const parent = new Construct(stack, "a.b");
    new ComputeAddress(parent, "c", { name: "c" });
    new ComputeAddress(parent, "Default", { name: "d" });
    new ComputeNetwork(stack, "a-b", { name: "n" });
  });
  expect(listAddresses(stackJson)).toEqual([
    "google_compute_address.a-b",
    "google_compute_address.a-b_c",
    "google_compute_network.a-b",
  ]);
});

test("GoogleStack rejects two resources with the same address", () => {
  expect(() =>
    synthConstructs((stack) => {
      new ComputeAddress(new Construct(stack, "a"), "b", { name: "one" });
      new ComputeAddress(stack, "a_b", { name: "two" });
    }),
  ).toThrow("test/a/b and test/a_b both have the ID a_b");
});

test("a cross-stack reference becomes an output of the referenced stack", () => {
  const stackJson = synthStack((app) => {
    const [firstStack, secondStack] = ["one", "two"].map(
      (id) => new GoogleStack(app, id, { project: "test-project", region: "us-east1" }),
    );
    new ComputeAddress(secondStack, "b", {
      name: new ComputeAddress(firstStack, "a", { name: "a" }).name,
    });
  });
  expect(Object.values(stackJson.output)).toMatchObject([
    { value: "${google_compute_address.a.name}" },
  ]);
});

test("ImportBlocks accepts a declared address and rejects an undeclared one", () => {
  const synthImport = (address) =>
    synthConstructs((stack) => {
      new ComputeAddress(stack, "a", { name: "a" });
      new ImportBlocks(stack, "imports", { [address]: "p/r/a" });
    });
  expect(synthImport("google_compute_address.a").import).toEqual([
    { to: "google_compute_address.a", id: "p/r/a" },
  ]);
  expect(() => synthImport("google_compute_address.b")).toThrow(
    "cannot import google_compute_address.b",
  );
});

test("GoogleStack's state path contains the stack ID and the project", () => {
  const synthBackend = (stateBucket?) =>
    synthStack(
      (app) =>
        new GoogleStack(app, "s", { project: "test-project", region: "us-east1", stateBucket }),
    ).terraform.backend;
  expect(synthBackend()).toEqual({ local: { path: "../../../terraform.s.test-project.tfstate" } });
  expect(synthBackend("state")).toEqual({ gcs: { bucket: "state", prefix: "s/test-project" } });
});

test("GoogleStack requires the exact provider version that the tests run", () => {
  expect(synthConstructs(() => {}).terraform.required_providers.google.version).toBe("7.33.0");
});

test("GoogleStack rejects a misspelled stateBucket instead of using a local state", () => {
  const props = { project: "test-project", region: "us-east1", statebucket: "state" };
  expect(() => synthStack((app) => new GoogleStack(app, "s", props))).toThrow(
    "did you mean stateBucket",
  );
});
