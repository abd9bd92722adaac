// The events that are agreed on, what breaks them, and what is live but not yet agreed.
import { TabbedPage } from "../../parts/layout";
import { Discovery } from "./discovery";
import { Events } from "./events";
import { Lint } from "./lint";
import { Violations } from "./violations";

export function Catalog() {
  return (
    <TabbedPage
      title="Catalog"
      tabs={[
        { id: "events", title: "Events", Content: Events },
        { id: "violations", title: "Violations", Content: Violations },
        { id: "discovery", title: "Discovery", Content: Discovery },
        { id: "lint", title: "Lint", Content: Lint },
      ]}
    />
  );
}
