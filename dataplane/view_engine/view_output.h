// Sends reference messages on in batches: events straight to their subscribers, and the rest to the
// shards that own their topics. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/buffer.h"
#include "dataplane/routing/publish_batch.h"
#include "dataplane/view_engine/fwd.h"
#include "dataplane/view_engine/records.h"
#include "dataplane/views/renamer.h"

namespace switchyard {

class ViewOutput {
 public:
  // What the packets of one `record::Derived` share. The text stays in place until the next flush.
  struct DerivedHeader {
    record::Derived record{};  // Its cost and its sizes are filled in as it is sent.
    Bytes source;
    Bytes ancestors;
  };

  // The most work that the catalog can have with a reference message.
  struct CheckSteps {
    std::size_t all() const { return of_topic + of_payload; }
    // A batch is checked without a pause.
    bool fit_a_batch() const { return all() <= 16'384; }

    std::size_t of_topic = 0;
    std::size_t of_payload = 0;
  };

  ViewOutput(Runtime& runtime, Commits& commits, Validation& validation, Quarantine& quarantine,
             PublishPolicy& policy, Router& router, Views& views, References& references);

  // Of all that is sent from now on.
  const Author& author() const { return author_; }
  void set_author(Author author);

  // The token stays the same until the next flush, and so does the source.
  void publish(const mqtt::Publish& fields, mqtt::Version version, views::ViewId view,
               const AckToken& token, const CheckedPayload* checked);
  // Takes events of one run from the front of `packets`, up to one that is left to the mapper.
  // Returns how many.
  std::size_t publish_renamed(Bytes& packets, mqtt::Version version, views::Renamer& renamer,
                              views::ViewId view, const AckToken& token);
  void send(const DerivedHeader& header, const mqtt::Publish& fields);
  CheckSteps steps_to_check(Bytes topic, std::size_t payload_size);
  // Of renaming since the last call, as bytes.
  std::size_t take_effort() { return std::exchange(effort_, 0); }
  void flush();
  void receive(record::Taken taken) { untaken_ -= taken.cost; }

  // Whether the owning shards, the lanes or the disk have yet to catch up.
  bool is_congested() const { return is_shard_congested_ || untaken_ > kMostUntaken; }
  void note_congestion();

 private:
  // In bytes, with some more for each packet. It bounds what an owner has to do in one turn.
  static constexpr std::size_t kMostUntaken = 512 * kKiB;
  static constexpr std::size_t kCostOfAPacket = 192;

  struct OwnerBatch {
    Buffer packets;
    std::uint32_t cost = 0;
  };

  // The caller writes a packet into the room that the first gives, and adds it with the second. A
  // repeat has the topic and the flags of the packet before.
  char* extend_events(std::size_t size, const AckToken& token);
  void add_event(Bytes packet, Bytes topic, mqtt::Version version, views::ViewId view,
                 bool is_repeat);
  void route_events(const CheckedPayload* checked = nullptr);
  void send_to_owners();

  Runtime& runtime_;
  Commits& commits_;
  Validation& validation_;
  Quarantine& quarantine_;
  PublishPolicy& policy_;
  Router& router_;
  Views& views_;
  References& references_;
  PublishBatch events_;
  std::array<views::ViewId, PublishBatch::kMostEntries> views_of_events_{};
  AckToken token_of_events_;
  std::size_t most_run_bytes_ = 0;
  DerivedHeader header_;
  Author author_;
  std::vector<OwnerBatch> for_owners_;  // One for each shard.
  std::vector<ShardIndex> filled_;
  std::size_t untaken_ = 0;
  std::size_t effort_ = 0;
  bool is_shard_congested_ = false;
};

}  // namespace switchyard
