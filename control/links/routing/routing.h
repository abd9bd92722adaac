// Decides which interests one site advertises to each neighbour, and where a message goes next. It
// does no I/O. One thread.
//
// An interest spreads from its subscriber with the list of sites that it has passed, and is never
// sent to one of them. So it cannot circle in a ring after its subscriber has gone. A message
// follows every interest that matches it, and each site's `DuplicateFilter` drops the copies.
#pragma once

#include <memory>
#include <set>

#include "control/links/routing/filters.h"
#include "control/links/routing/interest.h"
#include "dataplane/access/acl_context.h"
#include "matcher/matcher.h"

namespace switchyard::links {

using EndpointId = std::uint64_t;

// The endpoint between the links and this broker's own clients.
inline constexpr EndpointId kLocal = 0;

// What may cross a link.
struct LinkAcl {
  AllowDenyList outbound = AllowDenyList::open();
  AllowDenyList inbound = AllowDenyList::open();
  std::shared_ptr<const access::AclContext> acl;  // Of the user as whom the far site logged in.

  bool may_export(Bytes topic) const { return may_export(topic, TopicKey(topic).bytes()); }
  bool may_export(Bytes topic, Bytes key) const;
  bool may_import(Bytes topic) const;
};

class Routing {
 public:
  explicit Routing(SiteId self) : self_(self) {}

  SiteId self() const { return self_; }

  // These take full effect at the next `refresh`.
  void set_own(std::set<std::string> keys);
  void set_acl(EndpointId endpoint, LinkAcl acl);
  void set_far_site(EndpointId endpoint, SiteId site);
  // Marks the endpoint's routes as leading into a full spool. The mark spreads with the interests.
  void set_full(EndpointId endpoint, bool is_full);
  // An empty path withdraws the interest. False when the endpoint has too many.
  bool set_interest(EndpointId endpoint, const Interest& interest, const Path& path);
  void remove(EndpointId endpoint);

  bool is_stale() const { return is_stale_; }
  void refresh();

  const LinkAcl& acl(EndpointId endpoint) const { return neighbours_.at(endpoint).acl; }
  const Interests& received(EndpointId endpoint) const { return neighbours_.at(endpoint).received; }
  // A route is a neighbour's interest, narrowed to what the ACL lets out.
  std::size_t count_routes(EndpointId endpoint) const {
    return neighbours_.at(endpoint).routes.size();
  }
  // The keys of all endpoints' routes.
  std::set<std::string> route_keys() const;
  // The interests to send to the site behind the endpoint.
  Interests interests_for(EndpointId endpoint) const;
  // The endpoints to which a message with this path goes. Valid until the next call.
  const std::vector<EndpointId>& destinations(Bytes topic, const Path& path);
  // A separate Routing with only the routes that lead into a full spool, or null if there are none.
  std::unique_ptr<Routing> blocked() const;

 private:
  struct Neighbour;
  // NOLINTNEXTLINE(bugprone-exception-escape): moving a `Path` fails only if memory runs out.
  struct LinkRoute {
    const Neighbour* neighbour;
    Interest interest;
    Path path;
  };
  struct Neighbour {
    EndpointId id = 0;
    SiteId far_site = 0;
    LinkAcl acl;
    Interests received;
    std::size_t received_weight = 0;
    std::vector<LinkRoute> routes;  // The trie points into this.
    bool is_full = false;
    bool is_stale = false;
  };

  Neighbour& change(EndpointId endpoint);
  void remove_routes(Neighbour& neighbour);
  void add_routes(Neighbour& neighbour);
  void index(const Neighbour& neighbour);

  const SiteId self_;
  std::set<std::string> own_;
  std::map<EndpointId, Neighbour> neighbours_;
  bool is_stale_ = false;
  matcher::Trie trie_{1};
  matcher::Matcher matcher_{trie_, 0};
  std::string key_;  // Of the topic that is being routed.
  std::vector<EndpointId> destinations_;
};

}  // namespace switchyard::links
