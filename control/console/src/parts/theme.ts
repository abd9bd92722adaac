// Light or dark: the system's choice, until the operator makes another.
import { withStorage } from "../api/session";
import { Store } from "../api/store";

const KEY = "switchyard.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export const theme = new Store<"light" | "dark">("light");

function apply(isDark: boolean) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  theme.set(isDark ? "dark" : "light");
}

export function toggleTheme() {
  apply(theme.value === "light");
  withStorage(() => {
    if ((theme.value === "dark") === prefersDark.matches) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, theme.value);
  });
}

export function followTheme() {
  const choose = () => {
    const chosen = withStorage(() => localStorage.getItem(KEY));
    apply(chosen ? chosen === "dark" : prefersDark.matches);
  };
  prefersDark.addEventListener("change", choose);
  choose();
}
