// JSON whose large integers survive, since a schema that is read and saved must not change.

const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

export function parseJson(text: string): unknown {
  if (!rawJSON || !/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) => {
    const source = context?.source ?? "";
    return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? rawJSON(source) : value;
  });
}
