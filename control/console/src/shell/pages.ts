// The pages, in the order of their number keys.
import { Access } from "../pages/access/page";
import { Catalog } from "../pages/catalog/page";
import { Clients } from "../pages/clients/page";
import { Links } from "../pages/links/page";
import { Nodes } from "../pages/nodes/page";
import { Overview } from "../pages/overview/page";
import { Streams } from "../pages/streams/page";
import { Topics } from "../pages/topics/page";
import { Views } from "../pages/views/page";

export const PAGES = [
  { id: "overview", title: "Overview", Content: Overview },
  { id: "topics", title: "Topics", Content: Topics },
  { id: "clients", title: "Clients", Content: Clients },
  { id: "streams", title: "Streams", Content: Streams },
  { id: "views", title: "Views", Content: Views },
  { id: "access", title: "Access", Content: Access },
  { id: "catalog", title: "Catalog", Content: Catalog },
  { id: "links", title: "Links", Content: Links },
  { id: "nodes", title: "Nodes", Content: Nodes },
] as const;
