// What the back ends over kernel sockets share: a handle is a descriptor. One shard's thread only.
#pragma once

#include <sys/socket.h>

#include <utility>
#include <vector>

#include "dataplane/base/descriptor.h"
#include "dataplane/io/socket.h"
#include "dataplane/io/transport.h"

namespace switchyard::io {

// The descriptors that a kernel transport waits on. They outlive it.
struct KernelSources {
  std::vector<int> listeners;
  int doorbell = -1;
};

// `State` is what the back end keeps for each socket.
template <typename State>
class KernelTransport : public Transport {
 public:
  void open(SocketId socket, Handle handle) override {
    const auto index = static_cast<std::size_t>(socket);
    if (index >= sockets_.size()) sockets_.resize(index + 1);
    sockets_[index].descriptor = Descriptor(static_cast<int>(handle));
  }
  void finish_sending(SocketId socket) override { shutdown(at(socket).descriptor.get(), SHUT_WR); }
  void discard(Handle handle) override { ::close(static_cast<int>(handle)); }
  std::string peer_of(SocketId socket) override { return io::peer_of(at(socket).descriptor.get()); }

 protected:
  struct Socket : State {
    Descriptor descriptor;
  };

  explicit KernelTransport(KernelSources sources) : sources_(std::move(sources)) {}

  Socket& at(SocketId socket) { return sockets_[static_cast<std::size_t>(socket)]; }

  const KernelSources sources_;
  std::vector<Event> events_;

 private:
  std::vector<Socket> sockets_;
};

}  // namespace switchyard::io
