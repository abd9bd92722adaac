import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/pages.css";

import { render } from "preact";

import { App } from "./shell/app";
import { followLocation } from "./parts/location";
import { followTheme } from "./parts/theme";

followLocation();
followTheme();
const root = document.getElementById("console");
if (root) render(<App />, root);
