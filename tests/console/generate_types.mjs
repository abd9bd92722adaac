// Reads an OpenAPI description from standard input, and prints a TypeScript type for each schema.
import { text } from "node:stream/consumers";

import generate, { astToString } from "openapi-typescript";

// The generator ignores `required` and `properties` beside a $ref. It honours the equivalent allOf.
function asAllOf(_name, schema) {
  if (!schema?.$ref || !schema.required) return schema;
  const { $ref, required, properties } = schema;
  return { allOf: [{ $ref }, ...(properties ? [{ type: "object", properties }] : [])], required };
}

const description = JSON.parse(await text(process.stdin), asAllOf);
const types = await generate(description, {
  defaultNonNullable: false,
  rootTypes: true,
  rootTypesNoSchemaPrefix: true,
});
process.stdout.write(astToString(types));
