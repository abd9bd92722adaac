// The verbs for topic views.
#include "control/remote/verbs.h"

namespace switchyard::remote {

void add_view_verbs(std::vector<Verb>& verbs) {
  const std::string path = "/views/{}";
  // clang-format off
  const Argument view = {"NAME", Use::path, "", "The view"};
  const Argument spec = {"[SPEC]", Use::text, "/spec", "map SELECTOR to TEMPLATE, and any clauses"};
  const Argument spec_file = {"--spec-file", Use::file_text, "/spec",
                              "Read SPEC from a file, or - for standard input"};
  const Argument within = {"--within", Use::text, "/within",
                           "A smart filter that every reference topic must match"};
  verbs.push_back({"view", "set", "Create a view, or change what is given", "PUT", path,
      {view, spec, spec_file, within,
       {"--replace", Use::no_merge, "", "Drop the within that is not given"}},
      Output::fields, {}, {"spec", "within"}});
  verbs.push_back({"view", "get", "Show a view and its counters", "GET", path, {view}});
  verbs.push_back({"view", "list", "List the views", "GET", "/views", {}, Output::list,
      {"name", "rank", "sources", "published", "topics", "skipped", "within", "spec"}});
  verbs.push_back({"view", "delete", "Delete a view, and its reference topics", "DELETE", path,
                   {view}});
  verbs.push_back({"view", "preview", "Show what a view would make of a message", "POST",
      "/views:preview",
      {spec, spec_file, within,
       {"-t,--topic", Use::text, "/topic", "The source's topic (required)"},
       {"--payload", Use::bytes, "/payload_base64", "Its payload (default: empty)"},
       {"-f,--file", Use::file_bytes, "/payload_base64",
        "Read the payload from a file, or - for standard input"},
       {"-q,--qos", Use::number, "/qos", "Its quality of service: 0, 1 or 2"},
       {"-r,--retain", Use::body_switch, "/retain", "It is retained"}},
      Output::fields, {"topic", "qos", "retain", "payload", "payload_base64"}});
  // clang-format on
}

}  // namespace switchyard::remote
