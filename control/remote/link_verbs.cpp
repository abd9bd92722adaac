// The verbs for mesh links and bridges.
#include "control/remote/verbs.h"

namespace switchyard::remote {

void add_link_verbs(std::vector<Verb>& verbs) {
  const std::string path = "/links/{}";
  // clang-format off
  const Argument link = {"NAME", Use::path, "", "The link"};
  verbs.push_back({"link", "set", "Create a link, or change what is given", "PUT", path,
      {link,
       {"--url", Use::text, "/url", "mqtt://HOST:PORT or mqtts://HOST:PORT"},
       {"--mode", Use::text, "/mode", "mesh for another Switchyard (default), or bridge"},
       {"--username", Use::text, "/username", "A user of the far end"},
       {"--password-stdin", Use::input_line, "/password", "Read its password from standard input"},
       {"--client-id", Use::text, "/client_id", "The link's client id at the far end"},
       {"--export", Use::texts, "/export/allow", "A smart filter of what may leave; repeatable"},
       {"--export-deny", Use::texts, "/export/deny", "One of what may not; repeatable"},
       {"--import", Use::texts, "/import/allow", "A smart filter of what may enter; repeatable"},
       {"--import-deny", Use::texts, "/import/deny", "One of what may not; repeatable"},
       {"--link-ca", Use::file_text, "/ca", "A PEM file of the authorities that the link trusts"},
       {"--certificate", Use::file_text, "/certificate", "A PEM file of the link's certificate"},
       {"--key", Use::file_text, "/key", "A PEM file of its key"},
       {"--mqtt-version", Use::text, "/mqtt_version", "For a bridge: 5 (default) or 3.1.1"},
       {"--spool-size", Use::text, "/spool_size", "The most that waits on disk (default: 1GiB)"},
       {"--replace", Use::no_merge, "", "Reset all that is not given"}},
      Output::fields, {},
      {"url", "mode", "username", "client_id", "ca", "certificate", "mqtt_version", "export",
       "import", "spool_size"}});
  verbs.push_back({"link", "get", "Show a link, and how it is doing", "GET", path, {link}});
  verbs.push_back({"link", "list", "List the links to and from other sites", "GET", "/links", {},
      Output::list,
      {"name", "mode", "url", "status.state", "status.sent", "status.received", "status.spooled",
       "status.error"}});
  verbs.push_back({"link", "delete", "Delete a link, and its spool", "DELETE", path, {link}});
  // clang-format on
}

}  // namespace switchyard::remote
