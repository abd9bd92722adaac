// The form that stands before every page until the broker has accepted a token.
import { useLayoutEffect } from "preact/hooks";

import { asProblem, Problem, request } from "../api/client";
import { signIn } from "../api/session";
import { Check, Field, Form, type Values } from "../parts/form";
import { Icon } from "../parts/icon";
import { Note } from "../parts/states";

async function submit(values: Values) {
  const token = values("token").trim();
  try {
    await request("GET", "status", { token });
  } catch (failure) {
    if (asProblem(failure).status !== 401) throw failure;
    throw new Problem(401, "The broker does not know that token.", "token");
  }
  signIn(token, values("remember") !== "");
}

export function SignIn({ whyEnded }: { whyEnded?: string }) {
  useLayoutEffect(() => {
    document.title = "Sign in · Switchyard";
    document.querySelector("input")?.focus();
  }, []);
  const hint = (
    <>
      It is in <code>admin.token</code> in the broker's data folder. For one that can only read, run{" "}
      <code>switchyard token set console --role read</code>.
    </>
  );
  return (
    <main class="sign-in">
      <h1 class="brand">
        <Icon name="logo" /> Switchyard
      </h1>
      {whyEnded && <Note tone="warn">{whyEnded}</Note>}
      <Form onSubmit={submit} verb="Sign in">
        <Field label="Token" name="token" type="password" hint={hint} isRequired />
        <Check label="Remember it in this browser" name="remember" />
      </Form>
    </main>
  );
}
