// Who may do what, why something was refused, and who changed it.
import { TabbedPage } from "../../parts/layout";
import { Audit } from "./audit";
import { Explain } from "./explain";
import { Profiles } from "./profiles";
import { Tokens } from "./tokens";
import { Users } from "./users";

export function Access() {
  return (
    <TabbedPage
      title="Access"
      tabs={[
        { id: "users", title: "Users", Content: Users },
        { id: "profiles", title: "Profiles", Content: Profiles },
        { id: "explain", title: "Why was this refused?", Content: Explain },
        { id: "audit", title: "Audit trail", Content: Audit },
        { id: "tokens", title: "Tokens", Content: Tokens },
      ]}
    />
  );
}
