// One modal dialog at a time, and the notices that say what an act did.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { Store, useStore } from "../api/store";
import { Button, Form, type Values } from "./form";
import { visible } from "./text";

const NOTICE_MS = 5000;

const shown = new Store<{ title: ComponentChildren; content: ComponentChildren } | null>(null);
const notice = new Store("");
let noticeTimer: number | undefined;

export function notify(text: string) {
  notice.set(visible(text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.set(""), NOTICE_MS);
}

export const closeDialog = () => shown.set(null);

export function showDialog(title: ComponentChildren, body: ComponentChildren) {
  const content = (
    <div class="stack">
      {body}
      <div class="row buttons">
        <button type="button" autofocus onClick={closeDialog}>
          Close
        </button>
      </div>
    </div>
  );
  shown.set({ title, content });
}

interface Question {
  title: ComponentChildren;
  body: ComponentChildren;
  /** On the button that does it. */
  verb: string;
  isDestructive?: boolean;
  /** Gives the notice. If it throws, the dialog stays and says why. */
  act: (values: Values) => Promise<string>;
}

/** Cancel comes first, so that it has the focus in a dialog without fields. */
export function ask({ title, body, verb, isDestructive, act }: Question) {
  async function submit(values: Values) {
    notify(await act(values));
    if (shown.value?.content === content) closeDialog();
  }
  const cancel = <Button onClick={closeDialog}>Cancel</Button>;
  const content = (
    <Form onSubmit={submit} verb={verb} isDestructive={isDestructive} buttons={cancel}>
      {body}
    </Form>
  );
  shown.set({ title, content });
}

export function Overlays() {
  const dialog = useStore(shown);
  const text = useStore(notice);
  const frame = useRef<HTMLDialogElement>(null);
  // The browser traps the focus, and gives it back on closing.
  useLayoutEffect(() => {
    frame.current?.close();
    if (dialog) frame.current?.showModal();
  }, [dialog]);
  useLayoutEffect(() => closeDialog, []);
  return (
    <>
      <dialog
        ref={frame}
        aria-labelledby="dialog-title"
        onClose={(event) => event.currentTarget.open || closeDialog()}
      >
        <h2 id="dialog-title">{dialog?.title}</h2>
        {dialog?.content}
      </dialog>
      <div class="notice" role="status">
        {text && <p>{text}</p>}
      </div>
    </>
  );
}
