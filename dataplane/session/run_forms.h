// The encodings and copies of one run that its subscribers need. One shard's thread only.
#pragma once

#include <array>
#include <span>

#include "dataplane/base/buffer.h"
#include "dataplane/durable/records.h"
#include "dataplane/message/run.h"
#include "dataplane/session/output.h"

namespace switchyard {

// Each form is made once, when the first subscriber asks for it.
class RunForms {
 public:
  // What the backlogs of one kind of session have done with a message.
  struct Spill {
    durable::record::Payload payload{};
    bool has_begun = false;
  };
  struct Item {
    const Message& keep(Pool& pool, mqtt::Version version, Instant now) {
      if (!stored) stored = Message(pool, packet, version, now);
      return stored;
    }

    Bytes packet;
    mqtt::Publish fields;
    Message stored;
    std::uint64_t written_as = 0;  // Its number in the state log, once it is there.
    std::array<Spill, 2> spills;   // For clean sessions, and for persistent ones.
  };

  explicit RunForms(Pool& pool) : pool_(pool), plain_{Buffer(pool), Buffer(pool)} {}

  void begin(const Run& run) { run_ = run; }
  void end() {
    if (split_count_ != 0 || plain_copies_ > kMostCopies) forget();
    plain_copies_ = 0;
  }

  const Run& run() const { return run_; }

  // The whole run at QoS 0 and without the retain flag, as `version` has it on the wire.
  Bytes plain(mqtt::Version version) {
    if (run_.first_byte() == mqtt::first_byte_of(mqtt::PacketType::publish) && run_.suits(version))
      return run_.packets;
    const bool v5 = version == mqtt::Version::v5;
    if (plain_[v5].empty()) encode_plain(plain_[v5], version);
    return plain_[v5].bytes();
  }

  // Adds `packets`, which `plain` gave for `version`, to an output. A long run for many subscribers
  // is kept once and lent to them, which costs less than a copy each and stays in the cache.
  void append_plain(Output& output, Bytes packets, mqtt::Version version) {
    if (packets.size() < kLeastLent || ++plain_copies_ <= kMostCopies)
      return output.append(packets);
    Message& shared = shared_plain_[version == mqtt::Version::v5];
    if (!shared) shared = Message::of_bytes(pool_, packets);
    output.lend(shared, shared.packet_at({}));
  }

  std::span<Item> items() {
    if (split_count_ == 0) split();
    return {items_.data(), split_count_};
  }

 private:
  static constexpr std::size_t kLeastLent = 2 * kKiB;
  static constexpr std::size_t kMostCopies = 2;

  void split();
  void encode_plain(Buffer& to, mqtt::Version version);
  void forget();

  Pool& pool_;
  Run run_;
  std::size_t split_count_ = 0;
  std::size_t plain_copies_ = 0;
  std::array<Buffer, 2> plain_;  // Before MQTT 5, and for it.
  std::array<Message, 2> shared_plain_;
  std::array<Item, Run::kMaxCount> items_;
};

}  // namespace switchyard
