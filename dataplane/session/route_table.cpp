#include "dataplane/session/route_table.h"

#include "dataplane/base/hash.h"

namespace switchyard {

RouteTable::~RouteTable() {
  routes_.for_each([&](Route& route) { erase(route); });
}

std::uint32_t RouteTable::key_of(Bytes name) const {
  return static_cast<std::uint32_t>(hash_of(name, seed_));
}

Route* RouteTable::find(RouteKind kind, Bytes name, std::uint8_t partition) {
  const IndexTable::Entry* const entry = by_name_.find(key_of(name), [&](std::uint32_t index) {
    return at(index).kind() == kind && at(index).partition() == partition &&
           at(index).name() == name;
  });
  return entry == nullptr ? nullptr : &at(entry->value);
}

Route& RouteTable::add(RouteKind kind, Bytes name, std::uint8_t partition) {
  char* const kept = pool_.take(name.size());
  put(kept, name);
  Route& route = routes_.emplace(kind, Bytes(kept, name.size()), partition);
  if (kind == RouteKind::group || kind == RouteKind::members)
    route.sharing = std::make_unique<Sharing>(Sharing{.id = hash_of(name, 0)});
  by_name_.insert(key_of(name), id_of(route).index);
  return route;
}

void RouteTable::erase(Route& route) {
  const Bytes name = route.name();
  by_name_.erase(
      *by_name_.find(key_of(name), [&](std::uint32_t index) { return &at(index) == &route; }));
  pool_.give_back(const_cast<char*>(name.data()), name.size());
  routes_.erase(route);
}

Subscriber* RouteTable::find_subscriber(Route& route, const Session& session) {
  const std::span<Subscriber> subscribers = route.subscribers();
  if (subscribers.size() == 1)
    return subscribers[0].session == &session ? subscribers.data() : nullptr;
  const IndexTable::Entry* const entry = session.subscriptions.find(id_of(route).index);
  return entry == nullptr ? nullptr : &subscribers[entry->value];
}

void RouteTable::link(Route& route, const Subscriber& subscriber) {
  const auto place = static_cast<std::uint32_t>(route.subscribers().size());
  subscriber.session->subscriptions.insert(id_of(route).index, place);
  route.add(subscriber);
  // A long SUBSCRIBE mostly opens routes with consecutive indexes.
  subscriber.session->subscriptions.prefetch(id_of(route).index + 2);
}

// The last subscriber moves into the place that is freed.
void RouteTable::unlink(Route& route, Session& session) {
  const std::uint32_t index = id_of(route).index;
  IndexTable::Entry& entry = *session.subscriptions.find(index);
  const Subscriber last = route.subscribers().back();
  route.subscribers()[entry.value] = last;
  last.session->subscriptions.find(index)->value = entry.value;
  route.remove_last();
  session.subscriptions.erase(entry);
}

}  // namespace switchyard
