// The interface by which streams and named subscriptions reach a cluster, in which each log has a
// leader. It is null in a broker that stands alone. One shard's thread only.
#pragma once

#include <optional>
#include <string>

#include "dataplane/log/log.h"
#include "dataplane/streaming/records.h"

namespace switchyard {

class Appender {
 public:
  // On the publisher's shard. The token is owed a result.
  virtual void append(const record::Append& append, Bytes key, Bytes packets) = 0;

 protected:
  ~Appender() = default;
};

class SubscriptionTransport {
 public:
  // What would go on a lane, between a named subscription's owner, its logs and its consumers.
  virtual void send(const record::Fetch& fetch) = 0;
  virtual void send(const record::Fetched& fetched, Bytes tail) = 0;
  virtual void send(const record::Join& join) = 0;
  virtual void send(const record::Leave& leave) = 0;
  virtual void send(const record::Settle& settle) = 0;
  virtual void send(const record::ConsumerStatus& status) = 0;
  virtual void send(const record::Lease& lease, Bytes packet) = 0;
  // Its owner has stopped on this shard.
  virtual void note_stopped(stream::SubscriptionId id) = 0;

 protected:
  ~SubscriptionTransport() = default;
};

class Replication {
 public:
  // The shard has a new directory of streams.
  virtual void note_directory() = 0;
  // Whether this shard leads the log, and knows how much of it has been acknowledged.
  virtual bool serves(const log::Name& name) const = 0;
  // Cursors are numbered. One counts as stored once every in-sync replica has it or a later one.
  virtual void store_cursor(stream::SubscriptionId id, std::string cursor) = 0;
  virtual std::uint64_t last_cursor(stream::SubscriptionId id) const = 0;
  // Nothing once the subscription has gone to another leader.
  virtual std::optional<bool> has_stored_cursor(stream::SubscriptionId id,
                                                std::uint64_t edition) const = 0;

  Appender& appender;
  SubscriptionTransport& transport;

 protected:
  Replication(Appender& its_appender, SubscriptionTransport& its_transport)
      : appender(its_appender), transport(its_transport) {}
  ~Replication() = default;
};

}  // namespace switchyard
