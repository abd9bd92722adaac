// A connection with another node, before a shard has it or for a call of the control plane: whole
// messages over TLS. It blocks, so never on a shard. One thread at a time.
#pragma once

#include "dataplane/api/settings.h"
#include "dataplane/layers/channel.h"

namespace switchyard {

class PeerSocket {
 public:
  using Context = framing::TlsContext::Shared;

  // Each step fails once `deadline` has passed, or `stop` has become readable.
  struct Patience {
    Instant deadline;
    int stop = -1;
  };

  // The start of the error when either end has failed to authenticate.
  static constexpr const char* kUnproven =
      "TLS has failed, as with another secret or certificate authority: ";

  static Result<PeerSocket> dial(const io::Endpoint& endpoint, const Context& context,
                                 Patience patience);
  static Result<PeerSocket> accept(Descriptor socket, const Context& context, Patience patience);

  Result<> send(Bytes message);
  // It reads nothing past the message's last record, so a shard may go on from there.
  Result<std::string> receive(std::size_t most_bytes);

  // False if the far end has authenticated with a certificate that does not name this node.
  bool may_be_node(std::string_view name) const {
    return channel_->pipeline.tls()->peer_may_be_node(name);
  }
  // If not, it has authenticated with the secret.
  bool has_certificate() const { return !may_be_node({}); }

  Patience patience;

 private:
  friend class NodeAdmin;

  PeerSocket(Descriptor socket, const Context& context, Patience given);

  Result<> shake_hands();
  Result<> wait_for(short events);
  Result<> read_exactly(char* to, std::size_t size);
  Result<> take_record();
  Result<> flush();

  Descriptor socket_;
  std::unique_ptr<layers::Channel> channel_;
  framing::Workspace space_;
};

}  // namespace switchyard
