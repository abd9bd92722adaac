// A connection over TCP, with or without TLS, from its DNS look-up to its close. The links' thread
// only.
#pragma once

#include <memory>

#include "control/links/config/tls.h"
#include "control/links/connection/connection.h"
#include "dataplane/io/socket.h"

struct addrinfo;
struct ssl_st;

namespace switchyard::links {

class SocketConnection final : public LinkConnection {
 public:
  // Successive attempts begin with different addresses of the host.
  SocketConnection(io::Endpoint endpoint, TlsClient tls, std::size_t attempt);
  // From a socket that is connected, and does not block.
  explicit SocketConnection(Descriptor socket);
  ~SocketConnection() override;

  void flush() override;
  void receive(std::string& input) override;
  pollfd poll_entry(bool is_reading) const override;

 private:
  enum class Stage : std::uint8_t { resolving, connecting, handshaking, open };
  struct Lookup;

  void take_addresses();
  void connect_next(int last_error);
  void finish_connecting();
  void handshake();
  // These give how many bytes moved.
  std::size_t read_some(char* to, std::size_t most);
  std::size_t write_some(Bytes bytes);
  void note_tls_outcome(int result);
  void note_system_error();

  const io::Endpoint endpoint_;
  const TlsClient tls_;
  const std::size_t attempt_ = 0;
  Stage stage_ = Stage::open;
  std::shared_ptr<Lookup> lookup_;
  std::vector<const addrinfo*> untried_;
  Descriptor socket_;
  ssl_st* stream_ = nullptr;
  bool tls_awaits_room_ = false;
  std::string failure_;
};

}  // namespace switchyard::links
