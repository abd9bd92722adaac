// The button that deletes a named thing, once the operator has confirmed it.
import type { ComponentChildren } from "preact";

import { change } from "../api/client";
import { ask } from "./dialog";
import { AdminButton } from "./form";
import { amend } from "./location";
import { Name } from "./text";

interface DeleteProps {
  noun: string;
  name: string;
  route: string;
  /** What will follow. */
  children: ComponentChildren;
}

/** Afterwards ?name= is taken off the page's address, which closes what showed the thing. */
export function DeleteButton({ noun, name, route, children }: DeleteProps) {
  const question = {
    title: (
      <>
        Delete the {noun} <Name text={name} />?
      </>
    ),
    body: <p>{children}</p>,
    verb: "Delete",
    isDestructive: true,
    act: async () => {
      await change("DELETE", route);
      amend({ name: null });
      return `Deleted the ${noun} ${name}`;
    },
  };
  return (
    <AdminButton look="danger" onClick={() => ask(question)}>
      Delete
    </AdminButton>
  );
}
