// Fields, buttons, and forms that show a refusal beside the field that caused it.
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";

import { asProblem, Problem, type Query } from "../api/client";
import { parseJson } from "../api/json";
import { useIsAdmin } from "../api/status";
import { amend, usePlace } from "./location";
import { Failure } from "./states";

/** Values, or their titles by value. */
type Options = readonly string[] | Record<string, string>;

interface FieldProps {
  label: string;
  name?: string;
  hint?: ComponentChildren;
  /** Give this with `onInput`, or else `initial`. */
  value?: string;
  initial?: string;
  onInput?: (value: string) => void;
  placeholder?: string;
  isRequired?: boolean;
  isReadOnly?: boolean;
  isProse?: boolean;
  type?: "password" | "number" | "datetime-local";
  /** Makes it a text area. */
  rows?: number;
  /** Makes it a choice. */
  options?: Options;
}

function optionsOf(options: Options): [string, string][] {
  return Array.isArray(options)
    ? options.map((value: string) => [value, value])
    : Object.entries(options);
}

export function Field({ label, hint, options, rows, initial, onInput, ...props }: FieldProps) {
  const id = useId();
  const [own, setOwn] = useState(initial ?? (options && optionsOf(options)[0]?.[0]) ?? "");
  const common = {
    id,
    name: props.name,
    value: props.value ?? own,
    required: props.isRequired,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: (event: Event) => (onInput ?? setOwn)((event.target as HTMLInputElement).value),
  };
  const typed = {
    ...common,
    class: props.isProse ? undefined : "mono",
    placeholder: props.placeholder,
    readOnly: props.isReadOnly,
    spellcheck: false,
    autocomplete: "off",
  };
  return (
    <div class={options ? "field choice" : "field"}>
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>
          {optionsOf(options).map(([value, title]) => (
            <option key={value} value={value}>
              {title}
            </option>
          ))}
        </select>
      ) : rows ? (
        <textarea {...typed} rows={rows} />
      ) : (
        <input {...typed} type={props.type ?? "text"} />
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Check({ label, name }: { label: string; name: string }) {
  return (
    <label class="check">
      <input type="checkbox" name={name} /> {label}
    </label>
  );
}

/** A control whose value is kept in the page's address. */
interface InAddress {
  label: string;
  parameter: string;
}

/** The / key goes here. Typing also makes the changes in `also` to the address. */
export function Search({ label, parameter, also }: InAddress & { also?: Query }) {
  return (
    <input
      type="search"
      data-key="/"
      aria-label={label}
      placeholder={label}
      value={usePlace().query[parameter] ?? ""}
      spellcheck={false}
      onInput={(event) => amend({ [parameter]: event.currentTarget.value || null, ...also })}
    />
  );
}

export function Segments(props: InAddress & { value?: string; options: Options }) {
  const { label, parameter, value: chosen = "", options } = props;
  return (
    <div class="segments" role="group" aria-label={label}>
      {optionsOf(options).map(([value, title]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === chosen}
          onClick={() => amend({ [parameter]: value || null })}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

/** Without `onClick` it is greyed. It is not `disabled`, which would drop the focus. */
export function Button(props: { onClick?: () => void; children: ComponentChildren }) {
  return <button type="button" aria-disabled={!props.onClick} {...props} />;
}

interface AdminButtonProps {
  /** Without it, the button submits its form. */
  onClick?: () => void;
  look?: "primary" | "danger";
  isDisabled?: boolean;
  children: ComponentChildren;
}

/** For an act that a read token may not do. */
export function AdminButton({ onClick, look, isDisabled, children }: AdminButtonProps) {
  const isAdmin = useIsAdmin();
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={look}
      disabled={!isAdmin || isDisabled}
      title={isAdmin ? undefined : "This needs an admin token"}
      onClick={onClick}
    >
      {children}
    </button>
  );
}

/** The text of a form's field, by its name. */
export type Values = (name: string) => string;

/** Undefined for an empty field. */
export function jsonIn(values: Values, name: string) {
  try {
    return values(name).trim() ? parseJson(values(name)) : undefined;
  } catch (failure) {
    throw new Problem(400, `${name}: this is not JSON. ${asProblem(failure).message}`, name);
  }
}

interface FormProps {
  onSubmit: (values: Values) => Promise<void> | void;
  /** On the button that submits it. */
  verb: string;
  isDestructive?: boolean;
  needsAdmin?: boolean;
  /** They stand before that button. */
  buttons?: ComponentChildren;
  children?: ComponentChildren;
}

/** Enter submits it, and in a text area Ctrl+Enter does. */
export function Form({ onSubmit, verb, isDestructive, needsAdmin, buttons, children }: FormProps) {
  const [problem, setProblem] = useState<Problem>();
  const [isBusy, setIsBusy] = useState(false);

  async function submit(form: HTMLFormElement) {
    const fieldNamed = (name: string) => form.elements.namedItem(name) as HTMLInputElement | null;
    setIsBusy(true);
    setProblem(undefined);
    try {
      await onSubmit((name) => {
        const field = fieldNamed(name);
        return !field || (field.type === "checkbox" && !field.checked) ? "" : field.value;
      });
    } catch (failure) {
      const refusal = asProblem(failure);
      setProblem(refusal);
      fieldNamed(refusal.field?.split(/[.[]/)[0] ?? "")?.focus();
    }
    setIsBusy(false);
  }

  return (
    <form
      aria-busy={isBusy}
      onInput={() => setProblem(undefined)}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) void submit(event.currentTarget);
      }}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        event.currentTarget.querySelector<HTMLElement>("[type=submit]")?.click();
      }}
    >
      {children}
      <Failure problem={problem} />
      <div class="row buttons">
        {buttons}
        {needsAdmin ? (
          <AdminButton look="primary">{verb}</AdminButton>
        ) : (
          <button type="submit" class={isDestructive ? "primary danger" : "primary"}>
            {verb}
          </button>
        )}
      </div>
    </form>
  );
}
