// Errands that change a shard for the control plane. What they are given must outlive them.
#pragma once

#include <span>

#include "dataplane/shard/fabric.h"
#include "dataplane/shard/reports.h"

namespace switchyard::order {

Errand install(const std::shared_ptr<const access::Rulebook>& rulebook, bool has_refusing_profile);
// For every shard, once all have done that.
Errand finish_install();
// Waits until all so far is on disk. Trouble with the disk ends the wait.
Errand commit(bool& is_stored);
Errand set_limits(const Limits& limits);
Errand disconnect(const std::string& id, bool ends_session, bool& has_session);
// Without a QoS, it unsubscribes.
Errand change_subscription(const std::string& id, const std::string& filter,
                           std::optional<mqtt::Qos> qos, SubscriptionOutcome& outcome);
Errand publish(std::span<const std::string> packets, std::size_t& refused);
Errand remove_retained(matcher::Key filter, std::size_t& removed);

}  // namespace switchyard::order
