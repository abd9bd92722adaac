// The dialog that creates a link, or changes one.
import { change, path, requireUnused } from "../../api/client";
import { ask } from "../../parts/dialog";
import { trimFilter } from "../../parts/filters";
import { Field, type Values } from "../../parts/form";
import type { Link } from "../../api/types";

const MODES = { mesh: "Mesh: another Switchyard", bridge: "Bridge: any MQTT broker" };

function filtersIn(values: Values, name: string) {
  const lines = values(name).split("\n").map(trimFilter).filter(Boolean);
  return {
    allow: lines.filter((line) => !line.startsWith("!")),
    deny: lines.filter((line) => line.startsWith("!")).map((line) => line.slice(1)),
  };
}

function FiltersField({ name, label, link }: FiltersProps) {
  const allow = link?.[name]?.allow ?? [];
  const deny = link?.[name]?.deny ?? [];
  return (
    <Field
      label={label}
      name={name}
      rows={3}
      initial={[...allow, ...deny.map((filter) => `!${filter}`)].join("\n")}
      hint="One filter a line. One that starts with ! is denied."
    />
  );
}

interface FiltersProps {
  name: "export" | "import";
  label: string;
  link?: Link;
}

/** What the dialog has no field for stays as it is. */
export function askToSet(link?: Link) {
  ask({
    title: link ? `Change the link ${link.name}` : "New link",
    body: (
      <>
        {!link && <Field label="Name" name="name" isRequired />}
        <Field
          label="URL"
          name="url"
          initial={link?.url}
          placeholder="mqtts://oslo.example:8883"
          isRequired
        />
        {!link && <Field label="Mode" name="mode" options={MODES} />}
        <Field label="User name" name="username" initial={link?.username ?? ""} />
        <Field
          label="Password"
          name="password"
          type="password"
          hint={link?.has_password && "Leave it empty to keep the stored one."}
        />
        <FiltersField name="export" label="Export" link={link} />
        <FiltersField name="import" label="Import" link={link} />
        <Field
          label="Authorities to trust"
          name="ca"
          rows={2}
          initial={link?.ca ?? ""}
          hint="PEM, for mqtts://. Without it, the system's."
        />
      </>
    ),
    verb: "Save",
    act: async (values) => {
      const name = link?.name ?? values("name");
      const route = path`links/${name}`;
      if (!link) await requireUnused(route);
      await change("PUT", route, {
        ...link,
        url: values("url"),
        mode: link?.mode ?? values("mode"),
        username: values("username") || null,
        password: values("password") || null,
        ca: values("ca") || null,
        export: filtersIn(values, "export"),
        import: filtersIn(values, "import"),
      });
      return `Saved the link ${name}`;
    },
  });
}
