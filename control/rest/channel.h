// One connection to the admin port, plain or TLS, on which no wait outlasts a deadline. One thread.
#pragma once

#include <filesystem>
#include <memory>

#include "dataplane/api/settings.h"

struct ssl_ctx_st;
struct ssl_st;

namespace switchyard {

using AdminCertificate = std::shared_ptr<ssl_ctx_st>;

// From PEM files. Null when neither is named.
Result<AdminCertificate> load_admin_certificate(const std::filesystem::path& certificate,
                                                const std::filesystem::path& key);

class Channel {
 public:
  // The socket is non-blocking. Every wait ends once `stop_event` is readable.
  Channel(Descriptor socket, const AdminCertificate& certificate, int stop_event);
  Channel(const Channel&) = delete;
  ~Channel();

  int descriptor() const { return socket_.get(); }
  void allow(Duration time) { deadline_ = SteadyClock().now() + time; }

  // Each gives how many bytes it moved, or 0 at the end, at a failure and past the deadline.
  std::size_t read(char* to, std::size_t size);
  std::size_t write(const char* from, std::size_t size);

  // Closing with input unread would reset the connection, and the client might lose its answer. So
  // this discards input until the client closes.
  void linger();

 private:
  template <typename Step>
  std::size_t transfer(short plain_event, Step step);
  bool wait_for(short event);

  Descriptor socket_;
  ssl_st* tls_ = nullptr;
  int stop_event_;
  Instant deadline_;
  bool has_failed_ = false;
};

}  // namespace switchyard
