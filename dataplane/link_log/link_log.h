// The links' log, which one shard reads and writes for the links' thread. In a cluster it tells
// that thread when this node may run the links, and carries its messages to and from the links'
// threads of other nodes. One shard's thread only.
#pragma once

#include "dataplane/replication/replicas.h"
#include "dataplane/values/link_log.h"

namespace switchyard {

class LinkLog final : public cluster::LogOwner, public cluster::PeerObserver {
 public:
  static std::size_t shard_in(const Fabric& fabric) {
    return cluster::ReplicaGroup::of_links().slot() % fabric.shards();
  }

  // The last two are null in a broker that stands alone.
  LinkLog(Runtime& runtime, Commits& commits, cluster::PeerRpc* peers, cluster::Replicas* replicas);

  // A task calls each of these three once a turn, until it is done.
  Progress open(LinkLogOpen& call);
  Progress read(const std::shared_ptr<LinkLogRead>& call);
  Progress write(LinkLogWrite& call);
  // The links have come to rest, so the hand-over that was asked for in that term may go ahead.
  void release(std::uint64_t term);
  // The message is dropped if the node is out of reach. Its next one then says so.
  void send(cluster::NodeId node, Bytes message);

  void begin_leading(std::uint32_t /*epoch*/) override {}
  void end_leading() override { set_term(false); }
  bool advance() override;
  const char* receive(const Caller& caller, const cluster::frame::Append& append,
                      Bytes message) override;
  void note_metadata(const cluster::ClusterMetadata& /*before*/) override;

 private:
  // Numbers the messages from one node's process to another's.
  struct Sequence {
    std::uint64_t incarnation = 0;
    std::uint64_t number = 0;
  };

  void set_term(bool serves);
  void follow_successor();
  bool is_durable(const log::Point& point) const;
  bool append(LinkLogWrite& call);
  // Why the call cannot go on, or null.
  const char* obstacle_to(const LinkLogCall& call) const;
  Progress finish(LinkLogCall& call, Bytes failure = {});

  Runtime& runtime_;
  Commits& commits_;
  Tunnels& tunnels_;
  cluster::PeerRpc* const peers_;
  cluster::Replicas* const replicas_;
  log::Log* log_ = nullptr;  // A broker that stands alone has none until its first link.
  std::uint64_t term_ = 0;
  std::uint64_t last_term_ = 0;
  const LinkLogWrite* writing_ = nullptr;
  std::size_t appended_ = 0;  // Of that call's frames.
  std::optional<Instant> hands_over_at_;
  std::array<std::uint64_t, cluster::kLastNode + 1> sent_{};
  std::array<Sequence, cluster::kLastNode + 1> received_{};
};

}  // namespace switchyard
