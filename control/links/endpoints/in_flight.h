// The spooled messages that one connection has sent, and that are not yet acknowledged. One thread.
#pragma once

#include "control/links/spool/number_set.h"

namespace switchyard::links {

// Messages go in in order, and nearly always leave in order. So this is a queue in one vector,
// which allocates nothing once it has grown.
class InFlight {
 public:
  struct Message {
    Number number = 0;
    std::uint32_t size = 0;
    bool is_released = false;
    bool has_left = false;
  };

  bool empty() const { return count_ == 0; }
  std::size_t size() const { return count_; }
  // It must not be empty.
  Number oldest() const { return messages_[head_].number; }

  void push(const Message& message) {
    if (messages_.size() >= 2 * count_ + kSlack) {
      std::erase_if(messages_, [](const Message& each) { return each.has_left; });
      head_ = 0;
    }
    messages_.push_back(message);
    ++count_;
  }
  // Valid until the next `push`. Null if the message is not in flight.
  Message* find(Number number) {
    if (empty()) return nullptr;
    if (number == oldest()) return &messages_[head_];
    const auto found = std::ranges::lower_bound(messages_, number, {}, &Message::number);
    return found != messages_.end() && found->number == number && !found->has_left ? &*found
                                                                                   : nullptr;
  }
  void remove(Message& message) {
    message.has_left = true;
    if (--count_ == 0) return clear();
    while (messages_[head_].has_left) ++head_;
  }
  void clear() {
    messages_.clear();
    head_ = count_ = 0;
  }

 private:
  static constexpr std::size_t kSlack = 1024;

  std::vector<Message> messages_;
  std::size_t head_ = 0;
  std::size_t count_ = 0;
};

}  // namespace switchyard::links
