// The dialog that makes or changes an event.
import { asProblem, change, path, requireUnused } from "../../api/client";
import { Store, useStore } from "../../api/store";
import type { Event as CatalogEvent } from "../../api/types";
import { ask } from "../../parts/dialog";
import { Check, Field, jsonIn, type Values } from "../../parts/form";
import { go, linkTo } from "../../parts/location";
import { ENFORCEMENTS } from "./template";

const jsonText = (value: unknown) => {
  const text = JSON.stringify(value ?? {}, null, 2);
  return text === "{}" ? "" : text;
};

/** Offered only once the broker has said what would break. */
function Force({ breaks }: { breaks: Store<boolean> }) {
  return useStore(breaks) ? (
    <Check label="Save it although it breaks consumers" name="force" />
  ) : null;
}

function EventFields({ from, isNew }: { from?: Partial<CatalogEvent>; isNew: boolean }) {
  return (
    <>
      {isNew && <Field label="Name" name="name" initial={from?.name} isRequired />}
      <Field
        label="Template"
        name="template"
        initial={from?.template}
        placeholder="port/ship/docked/v1/{berth}/{shipId}"
        isRequired
      />
      <Field label="Description" name="description" initial={from?.description ?? ""} isProse />
      <div class="row">
        <Field label="Owner" name="owner" initial={from?.owner ?? ""} isProse />
        <Field label="Enforce" name="enforce" options={ENFORCEMENTS} initial={from?.enforce} />
      </div>
      <div class="row">
        <Field
          label="Levels"
          name="levels"
          rows={10}
          initial={jsonText(from?.levels)}
          placeholder={'{"berth": {"type": "integer"}}'}
        />
        <Field
          label="JSON Schema"
          name="schema"
          rows={10}
          initial={from?.schema == null ? "" : JSON.stringify(from.schema, null, 2)}
          placeholder={'{"required": ["draught"]}'}
        />
      </div>
    </>
  );
}

function askForEvent(title: string, from: Partial<CatalogEvent> | undefined, existing?: string) {
  const breaks = new Store(false);
  async function act(values: Values) {
    const name = existing ?? values("name");
    const route = path`events/${name}`;
    if (existing === undefined) await requireUnused(route);
    const texts = ["template", "description", "owner", "enforce"].map((key) => [key, values(key)]);
    try {
      await change("PUT", values("force") ? `${route}?force=true` : route, {
        ...Object.fromEntries(texts),
        levels: jsonIn(values, "levels"),
        schema: jsonIn(values, "schema"),
      });
    } catch (failure) {
      // A schema that does not compile has a pointer too, and forcing would not help it.
      const { status, pointer } = asProblem(failure);
      if (status === 409 && pointer !== undefined) breaks.set(true);
      throw failure;
    }
    go(linkTo("catalog", { tab: "events", name }));
    return `Saved the event ${name}`;
  }
  const body = (
    <>
      <EventFields from={from} isNew={existing === undefined} />
      <Force breaks={breaks} />
    </>
  );
  ask({ title, body, verb: "Save", act });
}

export const askToCreate = () => askForEvent("New event", undefined);
export const askToEdit = (event: CatalogEvent) =>
  askForEvent(`Edit ${event.name}`, event, event.name);

/** A copy whose version level follows the highest that there is. */
export function askForNextVersion(event: CatalogEvent) {
  const numbers = (event.versions ?? [event]).map(({ version }) =>
    parseInt(version?.slice(1) ?? "0"),
  );
  const next = `v${Math.max(...numbers) + 1}`;
  const levels = event.template.split("/").map((level) => (level === event.version ? next : level));
  const name = `${event.name.replace(/[-_.]v\d+$/, "")}-${next}`;
  askForEvent(`New version of ${event.name}`, { ...event, name, template: levels.join("/") });
}
