// Recognises a bridge's own messages when MQTT 3.1.1, which lacks No Local, sends them back. One
// thread.
#pragma once

#include <deque>
#include <map>

#include "dataplane/base/hash.h"
#include "dataplane/base/time.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::links {

// Each message that was sent cancels one with the same topic and payload.
class EchoFilter {
 public:
  static constexpr std::size_t kMost = 65'536;
  static constexpr Duration kLife = std::chrono::minutes(1);

  void expect(const mqtt::Publish& message, Instant now) {
    sent_.push_back({now, digest_of(message)});
    Awaited& awaited = awaited_[sent_.back().digest];
    ++awaited.sent;
    ++awaited.due;
    forget_old(now);
  }

  bool is_echo(const mqtt::Publish& message, Instant now) {
    forget_old(now);
    const auto found = awaited_.find(digest_of(message));
    if (found == awaited_.end() || found->second.due == 0) return false;
    --found->second.due;
    return true;
  }

 private:
  struct Sent {
    Instant at;
    std::uint64_t digest;
  };
  struct Awaited {
    std::size_t sent = 0;
    std::size_t due = 0;  // How many of those have not come back yet.
  };

  static std::uint64_t digest_of(const mqtt::Publish& message) {
    return hash_of(message.payload, hash_of(message.topic, 0));
  }

  void forget_old(Instant now) {
    for (; sent_.size() > kMost || (!sent_.empty() && now - sent_.front().at > kLife);
         sent_.pop_front()) {
      Awaited& awaited = awaited_[sent_.front().digest];
      awaited.due = std::min(awaited.due, --awaited.sent);
      if (awaited.sent == 0) awaited_.erase(sent_.front().digest);
    }
  }

  std::deque<Sent> sent_;
  std::map<std::uint64_t, Awaited> awaited_;
};

}  // namespace switchyard::links
