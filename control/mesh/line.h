// One connection of a link, from the look-up of its host to its close. No call blocks. The links'
// thread only.
#pragma once

#include <poll.h>

#include <memory>
#include <stdexcept>

#include "control/mesh/tls.h"
#include "dataplane/base/bytes.h"
#include "dataplane/io/socket.h"

struct addrinfo;
struct ssl_st;

namespace switchyard::mesh {

// Ends one connection, and says why.
struct LinkFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Line {
 public:
  // Successive attempts begin with different addresses of the host.
  Line(io::Endpoint endpoint, TlsClient tls, std::size_t attempt);
  // One that is connected, and does not block.
  explicit Line(Descriptor socket);
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line();

  // Nothing leaves before `flush`.
  void send(Bytes bytes) { output_ += bytes; }
  std::size_t unsent() const { return output_.size() - flushed_; }
  // A failure shows in the next `receive`.
  void flush();
  // Goes on connecting, and appends what has come. It throws a LinkFailure only in a call that
  // appends nothing.
  void receive(std::string& input);

  pollfd awaited(bool is_reading) const;

 private:
  enum class Stage : std::uint8_t { resolving, connecting, shaking_hands, open };
  struct Lookup;

  void take_addresses();
  void connect_next(int last_error);
  void finish_connecting();
  void shake_hands();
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
  std::string output_;
  std::size_t flushed_ = 0;
  std::string failure_;
};

}  // namespace switchyard::mesh
