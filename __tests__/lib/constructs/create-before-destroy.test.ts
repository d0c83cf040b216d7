import { TerraformVariable } from "cdktf";
import { ContainerTemplate, InstanceGroup, LoadBalancer } from "../../../lib";
import { defineVmApp, IMAGE } from "../../support/stacks";
import { getSingleResource, synthStack } from "../../support/synth";

test("Network.allow sets create_before_destroy on the firewall rule", () => {
  const stackJson = synthStack(
    defineVmApp((_, { network }) =>
      network.allow("web", {
        name: "web",
        from: ["0.0.0.0/0"],
        toTag: "web",
        ports: [{ port: 80 }],
      }),
    ),
  );
  expect(getSingleResource(stackJson, "compute_firewall").lifecycle.create_before_destroy).toBe(
    true,
  );
});

test("a changed load balancer health check changes the instance group's key", () => {
  const getKey = (probe) =>
    synthStack(
      defineVmApp((stack, _, templateProps) => {
        const template = new ContainerTemplate(stack, "template", {
          ...templateProps,
          name: "web",
        });
        const balancer = new LoadBalancer(stack, "balancer", {
          name: "web",
          region: "us-central1",
          ports: [{ port: 80 }],
          probe,
        });
        new InstanceGroup(stack, "group", { name: "web", template, count: 2, balancer });
      }),
    ).resource.google_compute_region_instance_group_manager.group.for_each;
  const initialKey = getKey({ port: 80 });
  expect(getKey({ port: 80, path: "/" })).toEqual(initialKey);
  expect(getKey({ port: 81 })).not.toEqual(initialKey);
  expect(getKey({ port: 80, path: "/ready" })).not.toEqual(initialKey);
});

// Terraform crashes on the precondition if the deposed object no longer exists in the cloud.
test("no Google resource that can be deposed has a precondition", () => {
  const { resource } = synthStack(
    defineVmApp((stack, _, templateProps) => {
      const token = new TerraformVariable(stack, "text", {}).stringValue;
      const template = new ContainerTemplate(stack, "template", {
        ...templateProps,
        name: "web",
        container: { image: IMAGE, args: [token] },
      });
      new InstanceGroup(stack, "group", { name: "web", template, count: 2 });
    }),
  );
  const lifecycles = Object.entries(resource)
    .flatMap(([type, resourcesById]) =>
      type.startsWith("google_") ? Object.values(resourcesById) : [],
    )
    .map(({ lifecycle }) => lifecycle)
    .filter((lifecycle) => lifecycle?.create_before_destroy);
  expect(lifecycles.length).toBeGreaterThan(2);
  expect(lifecycles.filter(({ precondition }) => precondition)).toEqual([]);
  expect(resource.google_compute_instance_template.template.depends_on).toContain(
    "terraform_data.template_token-check",
  );
  const [{ condition }] = resource.terraform_data["template_token-check"].lifecycle.precondition;
  expect(condition).toContain("var.text");
});
