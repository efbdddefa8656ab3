// Shows strict exports to OpenAI's SDK, which must find nothing to refuse or rewrite.
// Usage: node strict.js FILE, where each line of FILE is {"dialect", "tools"}.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { toStrictJsonSchema } from "openai/lib/transform";

interface Definition {
  name: string;
  strict?: boolean;
  parameters: Parameters<typeof toStrictJsonSchema>[0];
}

interface Export {
  dialect: string;
  tools: (Definition & { function?: Definition })[];
}

const lines: string[] = readFileSync(process.argv[2], "utf8").trimEnd().split("\n");
const strict: Definition[] = lines
  .map((line: string): Export => JSON.parse(line) as Export)
  .filter(({ dialect }: Export): boolean => dialect.startsWith("openai"))
  .flatMap(({ tools }: Export): Definition[] => tools.map((tool): Definition => tool.function ?? tool))
  .filter((tool: Definition): boolean => tool.strict === true);

assert.ok(strict.length > 0, "no strict tools were exported");
for (const { name, parameters } of strict) {
  try {
    assert.deepEqual(toStrictJsonSchema(structuredClone(parameters)), parameters);
  } catch (error: unknown) {
    console.error(`${name}: ${String(error)}`);
    process.exitCode = 1;
  }
}
console.log(`strict: ${strict.length} definitions checked`);
