// The routes for mesh links and bridges.
#include "control/links/service.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

// The links that are defined here, and those that have dialled in, as of one moment.
class LinkList {
 public:
  explicit LinkList(const Call& call)
      : snapshot_(call.services.links.registry().snapshot()),
        reports_(call.services.links.reports()) {
    for (const auto& [name, report] : *reports_) {
      if (report.is_accepted) entries_[name] = nullptr;
    }
    for (const auto& [name, link] : snapshot_->links) entries_[name] = link.get();
  }

  Listing<std::string> page(const Slice& slice) const { return page_of_keys(entries_, slice); }

  Json describe(const std::string& name) const {
    if (const links::Link* const link = entry_at(entries_, name, "link")) return describe(*link);
    return Json::Object{{"name", name},
                        {"direction", "accepted"},
                        {"mode", "mesh"},
                        {"username", reports_->at(name).username},
                        {"status", describe_status(name)}};
  }

  Json describe(const links::Link& link) const {
    Json::Object fields = link.public_fields();
    fields.insert(fields.begin(), {{"name", link.name}, {"direction", "dialled"}});
    fields.push_back({"has_password", link.password.has_value()});
    fields.push_back({"status", describe_status(link.name)});
    if (link.exports.allow.empty() && link.imports.allow.empty())
      fields.push_back({"warning", "nothing may cross; set export.allow or import.allow"});
    return fields;
  }

 private:
  Json describe_status(const std::string& name) const {
    const auto found = reports_->find(name);
    const links::LinkReport report = found != reports_->end() ? found->second : links::LinkReport();
    Json::Object dropped;
    for (std::size_t cause = 0; cause < links::kDropNames.size(); ++cause) {
      if (const std::uint64_t count = report.counts.dropped[cause]; count != 0)
        dropped.push_back({std::string(links::kDropNames[cause]), count});
    }
    const char* const idle = snapshot_->is_active ? "down" : "standby";
    return Json::Object{{"state", report.is_up ? "up" : idle},
                        {"since", report.since ? Json(time_text(*report.since)) : Json()},
                        {"error", report.error.empty() ? Json() : Json(report.error)},
                        {"connects", report.counts.connects},
                        {"wanted", report.wanted},
                        {"sent", report.counts.sent},
                        {"received", report.counts.received},
                        {"duplicates", report.counts.duplicates},
                        {"spooled", report.spooled},
                        {"spooled_bytes", report.spooled_bytes},
                        {"full", report.is_full},
                        {"dropped", std::move(dropped)}};
  }

  const std::shared_ptr<const links::LinkSnapshot> snapshot_;
  const std::shared_ptr<const links::LinkService::Reports> reports_;
  std::map<std::string, const links::Link*> entries_;  // Null for one that dialled in.
};

HttpAnswer list_links(const Call& call) {
  const LinkList links(call);
  return list_answer(links.page(call.slice()),
                     [&](const std::string& name) { return links.describe(name); });
}

HttpAnswer get_link(const Call& call) { return json_answer(LinkList(call).describe(call.subject)); }

HttpAnswer put_link(const Call& call) {
  const auto [link, is_new] =
      call.services.links.registry().set(call.actor, call.subject, Field(call.body));
  call.services.links.await_in_force(call.subject);
  return json_answer(LinkList(call).describe(*link), status_of_put(is_new));
}

HttpAnswer delete_link(const Call& call) {
  if (call.services.links.forget(call.subject)) {
    call.audit("link.delete", call.subject, "it had dialled in");
  } else {
    call.services.links.registry().remove(call.actor, call.subject);
  }
  return {};
}

}  // namespace

std::vector<ApiRoute> link_routes() {
  constexpr std::string_view kLink = "/v1/links/{name}";
  // clang-format off
  return {
      {"GET", "/v1/links", Role::read, scope::kLinks, "The links to and from other sites",
       list_links, "Link[]"},
      {"GET", kLink, Role::read, scope::kLinks, "One link, and how it is doing", get_link, "Link"},
      {"PUT", kLink, Role::admin, scope::kLinkRules, "Create or replace a link", put_link, "Link",
       {}, "NewLink", 256 * kKiB},
      {"DELETE", kLink, Role::admin, scope::kLinkRules, "Delete a link, and its spool",
       delete_link},
  };
  // clang-format on
}

}  // namespace switchyard
