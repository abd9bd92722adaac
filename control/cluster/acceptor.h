// Accepts the connections of other nodes. Only the TLS handshake is exchanged until the caller has
// authenticated. Any thread but a shard's.
#pragma once

#include <future>
#include <list>

#include "control/cluster/peer_connector.h"

namespace switchyard::cluster {

class Acceptor {
 public:
  // Of handshakes and RPCs. A peer connection no longer counts once a shard has it.
  static constexpr std::size_t kMostConnections = 256;

  // Answers an RPC. A Refusal that it throws goes back to the caller.
  using Answer = std::function<Json(const Field& request)>;

  Acceptor(io::ListeningSocket socket, const Credentials& credentials, const EtcdWatcher& watcher,
           Warn warn)
      : socket_(std::move(socket)), credentials_(credentials), watcher_(watcher),
        warn_(std::move(warn)) {}

  void start(NodeAdmin admin, Answer answer);
  // After the credentials' `stop` has become readable.
  void stop();
  std::uint64_t refused() const { return refused_.load(); }

 private:
  Duration accept_one();
  void handle(Descriptor socket);
  std::optional<PeerIdentity> exchange_hello(PeerSocket& connection, Bytes text);
  void check_name(const PeerSocket& connection, NodeId claimed) const;
  void answer_call(PeerSocket& connection);
  void note_refused(const std::string& peer, const std::string& cause);

  const io::ListeningSocket socket_;
  const Credentials& credentials_;
  const EtcdWatcher& watcher_;
  const Warn warn_;
  std::optional<NodeAdmin> admin_;
  Answer answer_;
  std::atomic<std::uint64_t> refused_{0};
  std::atomic<Instant> next_warning_{Instant()};
  std::list<std::future<void>> handlers_;
  Worker worker_;
};

}  // namespace switchyard::cluster
