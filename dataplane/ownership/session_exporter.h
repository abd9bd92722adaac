// Moves the persistent sessions of a node's own state log to their partitions, before the node
// serves. A broker that stood alone has such sessions, and so has a node of a release that did not
// replicate them. One shard's thread only.
#pragma once

#include "dataplane/backlog/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/forwarding/interest_announcer.h"
#include "dataplane/replication/producers.h"

namespace switchyard::cluster {

class SessionExporter {
 public:
  SessionExporter(Runtime& runtime, Commits& commits, Recovery& recovery,
                  BacklogReader& backlog_reader, RouteTable& routes, Sessions& sessions,
                  PeerRpc& peers, Producers& producers, InterestAnnouncer& announcer)
      : runtime_(runtime), commits_(commits), recovery_(recovery), backlog_reader_(backlog_reader),
        routes_(routes), sessions_(sessions), peers_(peers), producers_(producers),
        announcer_(announcer) {}

  // Call once the shard has restored its sessions. They stay in its state log until their
  // partitions have them.
  void begin();
  bool is_over() const { return unfinished_ == 0; }
  std::size_t advance() { return unsent_.empty() ? 0 : step(); }

 private:
  std::size_t step();
  std::string describe(Session& session);
  template <typename Entry>
  void send(const Session& session, const Entry& entry, Bytes name, Bytes records);
  void send_backlog(Session& session, BacklogReader::Batch& batch);
  void finish(SessionId id);

  Runtime& runtime_;
  Commits& commits_;
  Recovery& recovery_;
  BacklogReader& backlog_reader_;
  RouteTable& routes_;
  Sessions& sessions_;
  PeerRpc& peers_;
  Producers& producers_;
  InterestAnnouncer& announcer_;
  PublisherAddress publisher_;
  std::vector<SessionId> unsent_;
  std::size_t unfinished_ = 0;
  // Of the last of `unsent_`, once it has begun.
  std::optional<AckToken> token_;
  log::Point next_;
  bool is_reading_ = false;
};

}  // namespace switchyard::cluster
