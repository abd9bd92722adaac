// Accepts the connections of other nodes. Only the TLS handshake is exchanged until the caller has
// authenticated. Any thread but a shard's.
#pragma once

#include <future>
#include <list>

#include "control/cluster/dialler.h"

namespace switchyard::cluster {

class Acceptor {
 public:
  // Of handshakes and RPCs. A peer connection no longer counts once a shard has it.
  static constexpr std::size_t kMostConnections = 256;

  // Answers an RPC. A Refusal that it throws goes back to the caller.
  using Answer = std::function<Json(const Field& request)>;

  Acceptor(io::ListeningSocket socket, const Credentials& credentials, const Observer& observer,
           Warn warn)
      : socket_(std::move(socket)), credentials_(credentials), observer_(observer),
        warn_(std::move(warn)) {}

  void start(NodeControls controls, Answer answer);
  // After the credentials' `stop` has become readable.
  void stop();
  std::uint64_t refused() const { return refused_.load(); }

 private:
  Duration accept_one();
  void handle(Descriptor socket);
  std::optional<node::Greeting> exchange_hello(NodeLine& line, Bytes text);
  void check_name(const NodeLine& line, NodeId claimed) const;
  void answer_call(NodeLine& line);
  void note_refused(const std::string& peer, const std::string& cause);

  const io::ListeningSocket socket_;
  const Credentials& credentials_;
  const Observer& observer_;
  const Warn warn_;
  std::optional<NodeControls> controls_;
  Answer answer_;
  std::atomic<std::uint64_t> refused_{0};
  std::atomic<Instant> next_warning_{Instant()};
  std::list<std::future<void>> handlers_;
  Worker worker_;
};

}  // namespace switchyard::cluster
