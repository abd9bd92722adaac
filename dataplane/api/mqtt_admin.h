// What the control plane may ask of the shards about clients and messages. Any thread but a
// shard's. Each call waits until the shards have answered, and gives an error only when the broker
// is stopping or cannot store a change. The shards do long work a little in each turn.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/base/result.h"
#include "dataplane/values/reports.h"

namespace switchyard {

class Fabric;

class MqttAdmin {
 public:
  explicit MqttAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Returns once every session obeys it. A user whose hash has changed is disconnected, and one who
  // has gone loses their sessions. One caller at a time.
  Result<> install(const std::shared_ptr<const access::AclSnapshot>& acl_snapshot);

  // Sessions, in the order of their client ids.
  Result<Listing<ClientReport>> clients(const ClientQuery& query, const Slice& slice);
  // This also finds a client whose session ended lately.
  Result<std::optional<ClientReport>> client(const std::string& id);
  // In a cluster: whether this node has the sessions of the id's partition loaded.
  Result<bool> serves_partition_of(const std::string& id);
  // False when it has no session.
  Result<bool> disconnect(const std::string& id, bool ends_session);

  // In the order of their filters. Nothing when the client has no session.
  Result<std::optional<Listing<SubscriptionReport>>> subscriptions_of(const std::string& id,
                                                                      const Slice& slice);
  // `filter` is smart, perhaps behind $share/GROUP/; a leading $smart/ is allowed. The client's own
  // rules apply, and it gets the retained messages.
  Result<SubscriptionOutcome> subscribe(const std::string& id, const std::string& filter,
                                        mqtt::Qos qos);
  Result<SubscriptionOutcome> unsubscribe(const std::string& id, const std::string& filter);
  // The subscriptions that would get a valid topic, by client id. Each member of a group is listed.
  Result<Listing<SubscriptionReport>> receivers(const std::string& topic, const Slice& slice);
  // How many subscriptions have each filter, by the bytes of its key. Levels of plain text that are
  // not among `words` all become one word, which no topic has. Each member of a group counts, and
  // no exception does.
  Result<std::map<std::string, std::uint64_t>> filters(const std::set<Bytes>& words);

  // Publishes checked MQTT 5 PUBLISH packets in order, in the broker's own name. It gives a result
  // for each, once every recipient has stored or refused it. Those at QoS 1 or 2 need a packet id,
  // whichever.
  Result<std::vector<PublishResult>> publish(std::span<const std::string> packets,
                                             CatalogCheck check);
  // The same, but it returns at once. `done` is called once, on any thread, a shard's too. The
  // packets must last until then.
  using PublishResults = Result<std::vector<PublishResult>>;
  void publish(std::span<const std::string> packets, CatalogCheck check,
               std::function<void(PublishResults)> done);
  // The retained messages that match, as MQTT 5 PUBLISH packets in the order of their topics. A
  // page also ends at about 16 MiB.
  Result<Listing<std::string>> retained(matcher::Key filter, const Slice& slice);
  // Removes those that match by publishing an empty retained message to each, and gives their
  // number. Those under $SYS stay. It is also an error if a recipient refuses a removal.
  Result<std::size_t> remove_retained(matcher::Key filter);

  // The newest first. Each shard keeps its last 256.
  Result<std::vector<Denial>> denials();

 private:
  Fabric& fabric_;
};

}  // namespace switchyard
