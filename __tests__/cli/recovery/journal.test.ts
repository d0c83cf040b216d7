import { runWithJournal } from "../../../cli/recovery/journal";
import { runTerraform } from "../../../cli/terraform/runner";
import { retryTransientErrors } from "../../../cli/terraform/transient-errors";

const TRANSIENT_FAILURE = {
  messages: [
    { diagnostic: { severity: "error", summary: "Error 409: sync mutate calls cannot be queued" } },
  ],
};

test.each([
  ["a retry delay", () => retryTransientErrors(async () => TRANSIENT_FAILURE)],
  ["the start of Terraform", () => runTerraform(".", ["apply"], { binary: "true" })],
])("SIGINT before %s ends the apply, and leaves a journal without a holder", async (_, apply) => {
  jest.spyOn(console, "error").mockImplementation(() => {});
  const journals = [];
  const writeJournal = async (_id, contents) => journals.push(JSON.parse(contents));
  const listenerCount = process.listenerCount("SIGINT");
  const result = runWithJournal({ writeJournal }, [], apply);
  process.emit("SIGINT");
  await expect(result).rejects.toThrow("Interrupted.");
  expect(journals).toEqual([{ holder: expect.any(String), creations: [] }, { creations: [] }]);
  expect(process.listenerCount("SIGINT")).toBe(listenerCount);
});
