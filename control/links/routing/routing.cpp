#include "control/links/routing/routing.h"

#include <algorithm>
#include <optional>

#include "matcher/relations.h"

namespace switchyard::links {
namespace {

bool has_visited(const Path& path, SiteId site) { return std::ranges::count(path, site) != 0; }

// The part of an interest that lies inside one allowed filter, if there is any.
std::optional<Interest> part_within(const Interest& interest, Bytes allowed,
                                    const AllowDenyList& lists) {
  Interest part{interest.site};
  if (!matcher::intersect({interest.key}, {allowed}, part.key)) return std::nullopt;
  if (part.key.size() > Interest::kLongestKey || !is_valid_key(part.key)) part.key = interest.key;
  for (const auto* const list : {&interest.exceptions, &lists.deny}) {
    for (const std::string& exception : *list) {
      if (matcher::contains({exception}, {part.key})) return std::nullopt;
      if (exception.starts_with('$') || matcher::overlaps({exception}, {part.key}))
        part.exceptions.push_back(exception);
    }
  }
  return part;
}

// Collects the parts of interests that an ACL allows in one direction, with their shortest paths.
class AclNarrowing {
 public:
  AclNarrowing(EndpointId endpoint, const LinkAcl& acl, bool is_outbound)
      : endpoint_(endpoint), acl_(acl), is_outbound_(is_outbound) {}

  void add(const Interest& interest, const Path& path) {
    const AllowDenyList& lists = is_outbound_ ? acl_.outbound : acl_.inbound;
    for (const std::string& allowed : lists.allow) {
      if (weight_ > kMostInterestWeight) return;
      std::optional<Interest> part = part_within(interest, allowed, lists);
      if (part && apply_acl(*part)) keep(std::move(*part), path);
    }
  }

  // If they are too many, `site` asks for everything instead.
  Interests finish(SiteId site) {
    if (weight_ > kMostInterestWeight) {
      found_.clear();
      weight_ = 0;
      add({site, std::string(kEveryTopic)}, {site});
    }
    return std::move(found_);
  }

 private:
  // A profile cannot be written as exceptions. A placeholder exception that matches no topic stands
  // in for it, and keeps this interest apart from those on a less restricted path.
  bool apply_acl(Interest& interest) const {
    using access::Reach;
    const access::AclContext* const acl = acl_.acl.get();
    if (acl == nullptr) return true;
    const Reach inbound = acl->profile().publishes_freely ? Reach::all : Reach::some;
    const Reach reach = is_outbound_ ? acl->reach_of({interest.key}) : inbound;
    if (reach == Reach::some) interest.exceptions.push_back('$' + std::to_string(endpoint_) + '/');
    return reach != Reach::none;
  }

  void keep(Interest interest, const Path& path) {
    std::vector<std::string>& exceptions = interest.exceptions;
    std::sort(exceptions.begin(), exceptions.end());
    exceptions.erase(std::unique(exceptions.begin(), exceptions.end()), exceptions.end());
    exceptions.resize(std::min(exceptions.size(), Interest::kMostExceptions));
    const auto [entry, is_new] = found_.try_emplace(std::move(interest), path);
    if (is_new) weight_ += entry->first.weight();
    if (path.size() < entry->second.size()) entry->second = path;
  }

  const EndpointId endpoint_;
  const LinkAcl& acl_;
  const bool is_outbound_;
  Interests found_;
  std::size_t weight_ = 0;
};

}  // namespace

bool LinkAcl::may_export(Bytes topic, Bytes key) const {
  return outbound.allows_key(key) && (acl == nullptr || acl->on_read(topic).allowed);
}

bool LinkAcl::may_import(Bytes topic) const {
  return inbound.allows(topic) && (acl == nullptr || acl->on_publish(topic).allowed);
}

Routing::Neighbour& Routing::change(EndpointId endpoint) {
  Neighbour& neighbour = neighbours_[endpoint];
  neighbour.id = endpoint;
  neighbour.is_stale = is_stale_ = true;
  return neighbour;
}

void Routing::set_own(std::set<std::string> keys) {
  is_stale_ |= keys != own_;
  own_ = std::move(keys);
}

void Routing::set_acl(EndpointId endpoint, LinkAcl acl) { change(endpoint).acl = std::move(acl); }

void Routing::set_far_site(EndpointId endpoint, SiteId site) { change(endpoint).far_site = site; }

void Routing::set_full(EndpointId endpoint, bool is_full) { change(endpoint).is_full = is_full; }

bool Routing::set_interest(EndpointId endpoint, const Interest& interest, const Path& path) {
  Neighbour& neighbour = change(endpoint);
  if (neighbour.received.erase(interest) != 0) neighbour.received_weight -= interest.weight();
  if (path.empty()) return true;
  if (neighbour.received_weight + interest.weight() > 2 * kMostInterestWeight) return false;
  neighbour.received_weight += interest.weight();
  neighbour.received.emplace(interest, path);
  return true;
}

void Routing::remove(EndpointId endpoint) {
  remove_routes(change(endpoint));
  neighbours_.erase(endpoint);
}

void Routing::remove_routes(Neighbour& neighbour) {
  for (const LinkRoute& each : neighbour.routes)
    trie_.erase({each.interest.key}, reinterpret_cast<matcher::Value>(&each));
  neighbour.routes.clear();
}

void Routing::add_routes(Neighbour& neighbour) {
  AclNarrowing narrowing(neighbour.id, neighbour.acl, true);
  for (const auto& [interest, path] : neighbour.received) {
    if (!has_visited(path, self_)) narrowing.add(interest, path);
  }
  for (auto& [interest, path] : narrowing.finish(neighbour.far_site)) {
    LinkRoute& added =
        neighbour.routes.emplace_back(LinkRoute{&neighbour, interest, std::move(path)});
    if (neighbour.is_full) added.interest.exceptions.emplace_back(Interest::kFullMark);
  }
  index(neighbour);
}

void Routing::index(const Neighbour& neighbour) {
  for (const LinkRoute& each : neighbour.routes)
    trie_.insert({each.interest.key}, reinterpret_cast<matcher::Value>(&each));
}

void Routing::refresh() {
  for (auto& [id, neighbour] : neighbours_) {
    if (!std::exchange(neighbour.is_stale, false)) continue;
    remove_routes(neighbour);
    add_routes(neighbour);
  }
  trie_.reclaim();
  is_stale_ = false;
}

std::set<std::string> Routing::route_keys() const {
  std::set<std::string> keys;
  for (const auto& [id, neighbour] : neighbours_) {
    for (const LinkRoute& each : neighbour.routes) keys.insert(each.interest.key);
  }
  return keys;
}

Interests Routing::interests_for(EndpointId endpoint) const {
  const Neighbour& to = neighbours_.at(endpoint);
  AclNarrowing narrowing(endpoint, to.acl, false);
  for (const std::string& key : own_) narrowing.add({self_, key}, {self_});
  for (const auto& [id, neighbour] : neighbours_) {
    if (id == endpoint) continue;
    for (const LinkRoute& each : neighbour.routes) {
      if (has_visited(each.path, to.far_site) || each.path.size() >= kLongestPath) continue;
      Path path = each.path;
      path.push_back(self_);
      narrowing.add(each.interest, path);
    }
  }
  return narrowing.finish(self_);
}

const std::vector<EndpointId>& Routing::destinations(Bytes topic, const Path& path) {
  destinations_.clear();
  key_.assign(topic).push_back('/');
  const auto excepts = [&](const std::string& each) { return matcher::contains({each}, {key_}); };
  matcher_.match({&topic, 1});
  for (const matcher::Value value : matcher_.values(0)) {
    const LinkRoute& each = *reinterpret_cast<const LinkRoute*>(value);
    const Neighbour& neighbour = *each.neighbour;
    if (std::ranges::count(destinations_, neighbour.id) == 0 &&
        !has_visited(path, neighbour.far_site) && !has_visited(path, each.interest.site) &&
        std::ranges::none_of(each.interest.exceptions, excepts) &&
        neighbour.acl.may_export(topic, key_))
      destinations_.push_back(neighbour.id);
  }
  return destinations_;
}

std::unique_ptr<Routing> Routing::blocked() const {
  std::unique_ptr<Routing> part;
  for (const auto& [id, neighbour] : neighbours_) {
    Neighbour* copy = nullptr;
    for (const LinkRoute& each : neighbour.routes) {
      if (std::ranges::count(each.interest.exceptions, Interest::kFullMark) == 0) continue;
      if (part == nullptr) part = std::make_unique<Routing>(self_);
      if (copy == nullptr)
        copy = &(part->neighbours_[id] = {id, neighbour.far_site, neighbour.acl});
      copy->routes.push_back({copy, each.interest});
    }
    if (copy != nullptr) part->index(*copy);
  }
  return part;
}

}  // namespace switchyard::links
