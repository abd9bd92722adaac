// One connection of a link, as a stream of bytes. No call blocks. The links' thread only.
#pragma once

#include <poll.h>

#include <stdexcept>
#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::links {

// Ends one connection, and says why.
struct LinkFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class LinkConnection {
 public:
  LinkConnection() = default;
  LinkConnection(const LinkConnection&) = delete;
  LinkConnection& operator=(const LinkConnection&) = delete;
  virtual ~LinkConnection() = default;

  // Nothing leaves before `flush`.
  void send(Bytes bytes) { output_ += bytes; }
  // Room for that many bytes, which the caller fills at once.
  char* extend(std::size_t size) {
    output_.resize(output_.size() + size);
    return &output_[output_.size() - size];
  }
  std::size_t unsent() const { return output_.size() - flushed_; }
  // A failure shows in the next `receive`.
  virtual void flush() = 0;
  // Advances the connection's set-up, and appends what has arrived. It throws a LinkFailure only in
  // a call that appends nothing.
  virtual void receive(std::string& input) = 0;

  virtual pollfd poll_entry(bool is_reading) const = 0;

 protected:
  std::string output_;
  std::size_t flushed_ = 0;
};

}  // namespace switchyard::links
