// Tasks that change a shard for the control plane. What they are given must outlive them.
#pragma once

#include <span>

#include "dataplane/shard/fabric.h"
#include "dataplane/shard/reports.h"

namespace switchyard::command {

Task install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot,
             bool has_refusing_profile);
// For every shard, once all have done that.
Task finish_install();
// Waits until all so far is on disk. Trouble with the disk ends the wait.
Task commit(bool& is_stored);
Task set_limits(const Limits& limits);
Task disconnect(const std::string& id, bool ends_session, bool& has_session);
// Without a QoS, it unsubscribes.
Task change_subscription(const std::string& id, const std::string& filter,
                         std::optional<mqtt::Qos> qos, SubscriptionOutcome& outcome);
// These end once every recipient has stored or refused each message.
Task publish(std::span<const std::string> packets, CatalogCheck check,
             std::vector<PublishResult>& results);
Task remove_retained(matcher::Key filter, RetainedRemoval& outcome);

}  // namespace switchyard::command
