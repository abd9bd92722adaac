// Tasks that read a shard for the control plane. Each leaves its findings where it is told, which
// must outlive it. Listings hold the first `limit` items that follow `after`, by their keys.
#pragma once

#include <map>

#include "dataplane/shard/fabric.h"
#include "dataplane/shard/reports.h"
#include "matcher/scan.h"

namespace switchyard::query {

template <typename Item>
struct Findings {
  bool wants(Bytes key) const {
    return (after.empty() || key > after) && (items.size() < limit || key < items.rbegin()->first);
  }
  void add(std::string key, Item item) {
    items.insert_or_assign(std::move(key), std::move(item));
    if (items.size() > limit) items.erase(std::prev(items.end()));
  }

  std::string after;
  std::size_t limit = 1;
  std::map<std::string, Item> items;
};

using Order = matcher::LevelOrder;  // Of retained topics.

struct RetainedFindings {
  std::vector<std::pair<std::string, std::string>> values;  // Topics, with their packets.
  std::optional<std::string> next;                          // The first that was left out.
};

Task clients(const ClientQuery& query, Findings<ClientReport>& found);
Task client(const std::string& id, std::optional<ClientReport>& found);
Task subscriptions_of(const std::string& id, bool& has_session,
                      Findings<SubscriptionReport>& found);
// The names of the shared groups that this shard owns, and that match the topic.
Task groups_matching(const std::string& topic, std::vector<std::string>& names);
Task receivers(const std::string& topic, const std::vector<std::string>& groups,
               Findings<SubscriptionReport>& found);
// It takes at least one value, whatever its size.
Task retained(matcher::Key filter, const std::string& from, std::size_t most,
              std::size_t most_bytes, RetainedFindings& found);
Task denials(std::vector<Denial>& found);

}  // namespace switchyard::query
