#include "dataplane/shard/view_output.h"

#include "dataplane/mqtt/plain.h"
#include "dataplane/shard/shard.h"

namespace switchyard {

ViewOutput::ViewOutput(Shard& shard) : shard_(shard) {
  while (parcels_.size() < shard.fabric.shards()) parcels_.push_back({Buffer(shard.pool)});
}

void ViewOutput::set_author(Author author) {
  if (author.bytes() == author_.bytes()) return;
  flush();
  author_ = std::move(author);
}

void ViewOutput::publish(const mqtt::Publish& fields, mqtt::Version version, views::ViewId view,
                         const AckToken& token) {
  const std::size_t size = mqtt::encoded_size(fields, version);
  char* const packet = shard_.publisher.extend_derived(size, version, token);
  mqtt::put_publish(packet, fields, version);
  const char* const topic = packet + size - mqtt::remaining_length(fields, version) + 2;
  shard_.publisher.add_derived({packet, size}, {topic, fields.topic.size()}, view);
}

std::size_t ViewOutput::publish_renamed(Bytes& packets, mqtt::Version version,
                                        views::Renamer& renamer, views::ViewId view,
                                        const AckToken& token) {
  Publisher& publisher = shard_.publisher;
  std::size_t count = 0;
  const bool is_enforcing = shard_.validation.any();
  CheckSteps steps;
  Bytes rest = packets;
  for (Bytes last_source; !rest.empty(); ++count) {
    Bytes after = rest;
    const mqtt::Frame frame = mqtt::take_frame(after);
    const Bytes source(frame.body().data() + 2, mqtt::load_u16(frame.body().data()));
    const Bytes tail(source.end(), after.data());
    const bool is_repeat = mqtt::is_same_topic(source, last_source);
    if (!is_repeat && !renamer.rename(source)) break;
    const std::size_t topic_size = renamer.size();
    const std::size_t remaining = 2 + topic_size + tail.size();
    const std::size_t size = 1 + mqtt::varint_size(remaining) + remaining;
    if (size > shard_.limits.max_packet_bytes) break;
    if (is_enforcing && (!is_repeat || steps.all() != 0)) {
      steps = steps_to_check(renamer.text(), tail.size());
      if (!steps.fit_a_batch()) break;
      effort_ += steps.all();
    }

    char* const packet = publisher.extend_derived(size, version, token);
    *packet = static_cast<char>(frame.first_byte() & ~mqtt::kDuplicateFlag);
    char* const topic = mqtt::put_u16(mqtt::put_varint(packet + 1, remaining), topic_size);
    // What the two topics end with alike is copied together with the tail.
    char* const to = renamer.put_head(topic);
    put(to, {tail.data() - (topic + topic_size - to), after.data()});
    publisher.add_derived({packet, size}, {topic, topic_size}, view, is_repeat);
    last_source = source;
    rest = after;
  }
  effort_ += renamer.take_effort();
  packets = rest;
  return count;
}

void ViewOutput::send(const Envelope& envelope, const mqtt::Publish& fields) {
  if (envelope.view != envelope_.view || envelope.version != envelope_.version) send_parcels();
  envelope_ = envelope;
  const ShardIndex owner = shard_.fabric.owner_of(fields.topic);
  Parcel& parcel = parcels_[owner];
  if (parcel.packets.empty()) filled_.push_back(owner);
  const std::size_t size = mqtt::encoded_size(fields, envelope.version);
  mqtt::put_publish(parcel.packets.extend(size), fields, envelope.version);
  // The owner reads the source once for each claim, and may store it with each.
  const std::size_t cost = size + kCostOfAPacket + envelope.source.size() + author_.bytes().size();
  parcel.cost += static_cast<std::uint32_t>(cost);
  untaken_ += cost;
}

ViewOutput::CheckSteps ViewOutput::steps_to_check(Bytes topic, std::size_t payload_size) {
  const Validation::Live* const live = shard_.validation.event_of(topic);
  if (live == nullptr) return {};
  const catalog::Event& event = *live->event;
  return {std::min(topic.size() * event.topic.steps_of_a_byte(), catalog::Template::kMostSteps),
          event.schema ? catalog::Schema::most_steps(payload_size, event.schema->steps_of_a_byte())
                       : 0};
}

void ViewOutput::send_parcels() {
  for (const ShardIndex owner : filled_) {
    Parcel& parcel = parcels_[owner];
    const record::Derived derived{envelope_.token,
                                  envelope_.fingerprint,
                                  envelope_.view,
                                  std::exchange(parcel.cost, 0),
                                  static_cast<std::uint16_t>(envelope_.source.size()),
                                  static_cast<std::uint16_t>(author_.bytes().size()),
                                  static_cast<std::uint8_t>(envelope_.ancestors.size()),
                                  envelope_.is_event,
                                  envelope_.is_repeat,
                                  envelope_.is_promised,
                                  envelope_.version};
    shard_.acks.expect(derived.token);
    if (owner == shard_.index) {
      shard_.references.take(derived, envelope_.source, envelope_.ancestors, author_,
                             parcel.packets.bytes(), owner);
    } else {
      shard_.outbox.forward(owner, derived, envelope_.source, envelope_.ancestors, author_.bytes(),
                            parcel.packets.bytes());
    }
    parcel.packets.clear();
  }
  filled_.clear();
}

void ViewOutput::flush() {
  shard_.publisher.flush_derived();
  send_parcels();
}

void ViewOutput::note_congestion() { is_shard_congested_ = shard_.is_congested(); }

}  // namespace switchyard
