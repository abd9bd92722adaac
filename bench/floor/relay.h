// A relay is the least that could stand in a broker's place, on epoll. It shows what the kernel and
// OpenSSL alone charge for a workload. It trusts its clients. One thread.
#pragma once

#include <memory>

#include "dataplane/base/result.h"
#include "dataplane/framing/pipeline.h"
#include "dataplane/io/socket.h"

namespace switchyard::bench {

inline constexpr std::size_t kRelayReadBytes = 256 * kKiB;

class Relay {
 public:
  virtual ~Relay() = default;

  // Returns only when it fails.
  Error run(const Descriptor& listener, bool spins);

 protected:
  virtual void open(Descriptor socket) = 0;
  virtual void read(int socket) = 0;
  // Ends each turn.
  virtual Result<> flush() = 0;

  // Blocking is safe, because the generator never stops reading.
  static void send_all(int socket, Bytes bytes);
};

// Copies bytes unparsed, along routes that `switchyard bench --protocol relay` gives it.
std::unique_ptr<Relay> make_copying_relay();
// Answers the generator's MQTT packets as a broker would, but matches no topic and keeps no
// session. With a `journal`, it syncs each turn's messages there before it sends anything.
std::unique_ptr<Relay> make_answering_relay(framing::Layers layers, Descriptor journal);

}  // namespace switchyard::bench
