// Reads the lanes from the other shards, and gives each record to the module that handles its kind.
// One shard's thread only.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "dataplane/runtime/records.h"

namespace switchyard {

class Inbox {
 public:
  using Handler = std::function<void(Bytes record, ShardIndex from)>;

  Inbox(Fabric& fabric, ShardIndex index)
      : fabric_(fabric), index_(index), senders_(fabric.port(index).senders) {}

  void set_handler(record::Kind kind, Handler handler);
  // Gives these records to `receiver.receive`, with their tails and senders if it takes those.
  template <typename... Records, typename Receiver>
  void set_receiver(Receiver& receiver) {
    (set_handler(
         Records::kKind,
         [&receiver](Bytes bytes, ShardIndex from) { pass<Records>(receiver, bytes, from); }),
     ...);
  }

  // Commands first, and then every message that was published before them. Barriers rely on that.
  std::size_t drain();
  // Ask after arming the doorbell.
  bool has_records() const;

 private:
  template <typename Record, typename Receiver>
  static void pass(Receiver& receiver, Bytes bytes, [[maybe_unused]] ShardIndex from) {
    const auto head = record::take<Record>(bytes);
    if constexpr (requires { receiver.receive(head, bytes, from); }) {
      receiver.receive(head, bytes, from);
    } else if constexpr (requires { receiver.receive(head, bytes); }) {
      receiver.receive(head, bytes);
    } else {
      receiver.receive(head);
    }
  }

  Fabric& fabric_;
  const ShardIndex index_;
  std::array<FlagSet, 2>& senders_;
  std::array<Handler, static_cast<std::size_t>(record::Kind::count)> handlers_;
};

}  // namespace switchyard
