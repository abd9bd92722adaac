// Shortcuts. An element claims a key with data-key, and is then focused or clicked.
import { showDialog } from "../parts/dialog";

const KEYS = [
  ["1 … 9", "Go to a page"],
  ["/", "Go to the page's search"],
  ["↑ ↓ Home End", "Move in a table or the tree"],
  ["→ ←", "Open or close a branch of the tree"],
  ["Enter", "Open the row, or submit the form"],
  ["Ctrl+Enter", "Submit from a text area"],
  ["Esc", "Leave a field, or close a dialog or panel"],
  ["t", "Switch between light and dark"],
  ["?", "Show these"],
] as const;

export function showKeys() {
  showDialog(
    "Keyboard",
    <dl class="facts">
      {KEYS.map(([keys, meaning]) => (
        <div key={keys}>
          <dt>
            {keys.split(" ").map((key) => (key === "…" ? " to " : <kbd key={key}>{key}</kbd>))}
          </dt>
          <dd>{meaning}</dd>
        </div>
      ))}
    </dl>,
  );
}

export const focusPage = () => document.querySelector("main")?.focus();

function onKeyDown(event: KeyboardEvent) {
  if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.altKey || document.querySelector("dialog[open]")) return;
  if ((event.target as Element).matches("input, textarea, select")) {
    if (event.key === "Escape") focusPage();
    return;
  }
  const claimant = document.querySelector<HTMLElement>(`[data-key="${CSS.escape(event.key)}"]`);
  if (!claimant) return;
  event.preventDefault();
  if (claimant instanceof HTMLInputElement) {
    claimant.focus();
    claimant.select();
    return;
  }
  // The panel is about to go, and the focus must not go with it.
  if (event.key === "Escape") document.querySelector<HTMLElement>(".chosen .opener")?.focus();
  claimant.click();
}

/** Returns what stops it. */
export function followKeys() {
  addEventListener("keydown", onKeyDown);
  return () => removeEventListener("keydown", onKeyDown);
}
