// Sends reference messages on in batches: events straight to their subscribers, and the rest to the
// shards that own their topics. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/buffer.h"
#include "dataplane/shard/view_records.h"
#include "dataplane/views/renamer.h"

namespace switchyard {

class Shard;

class ViewOutput {
 public:
  // What the packets of one `record::Derived` share. The text stays in place until the next flush.
  struct Envelope {
    AckToken token;
    views::ViewId view = 0;
    Bytes source;
    Bytes ancestors;
    std::uint64_t fingerprint = 0;
    bool is_event = false;
    bool is_repeat = false;
    bool is_promised = false;
    mqtt::Version version = mqtt::Version::v5;
  };

  // The most work that the catalog can have with a reference message.
  struct CheckSteps {
    std::size_t all() const { return of_topic + of_payload; }
    // A batch is checked without a pause.
    bool fit_a_batch() const { return all() <= 16'384; }

    std::size_t of_topic = 0;
    std::size_t of_payload = 0;
  };

  explicit ViewOutput(Shard& shard);

  // Of all that is sent from now on. Events are routed in a scope of it.
  const Author& author() const { return author_; }
  void set_author(Author author);

  // The token stays the same until the next flush, and so does the source.
  void publish(const mqtt::Publish& fields, mqtt::Version version, views::ViewId view,
               const AckToken& token);
  // Takes events of one run from the front of `packets`, up to one that is left to the mapper.
  // Returns how many.
  std::size_t publish_renamed(Bytes& packets, mqtt::Version version, views::Renamer& renamer,
                              views::ViewId view, const AckToken& token);
  void send(const Envelope& envelope, const mqtt::Publish& fields);
  CheckSteps steps_to_check(Bytes topic, std::size_t payload_size);
  // Of renaming since the last call, as bytes.
  std::size_t take_effort() { return std::exchange(effort_, 0); }
  void flush();
  void receive(record::Taken taken) { untaken_ -= taken.cost; }

  // The owners, the lanes or the disk have yet to catch up.
  bool is_congested() const { return is_shard_congested_ || untaken_ > kMostUntaken; }
  void note_congestion();

 private:
  // In bytes, with some more for each packet. It bounds what an owner has to do in one turn.
  static constexpr std::size_t kMostUntaken = 512 * kKiB;
  static constexpr std::size_t kCostOfAPacket = 192;

  struct Parcel {
    Buffer packets;
    std::uint32_t cost = 0;
  };

  void send_parcels();

  Shard& shard_;
  Envelope envelope_;
  Author author_;
  std::vector<Parcel> parcels_;  // One for each shard.
  std::vector<ShardIndex> filled_;
  std::size_t untaken_ = 0;
  std::size_t effort_ = 0;
  bool is_shard_congested_ = false;
};

}  // namespace switchyard
