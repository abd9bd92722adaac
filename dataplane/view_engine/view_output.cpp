#include "dataplane/view_engine/view_output.h"

#include "dataplane/mqtt/plain.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/routing/router.h"
#include "dataplane/validation/quarantine.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

ViewOutput::ViewOutput(Runtime& runtime, Commits& commits, Validation& validation,
                       Quarantine& quarantine, PublishPolicy& policy, Router& router, Views& views,
                       References& references)
    : runtime_(runtime), commits_(commits), validation_(validation), quarantine_(quarantine),
      policy_(policy), router_(router), views_(views), references_(references),
      events_(runtime.pool) {
  while (for_owners_.size() < runtime.fabric.shards())
    for_owners_.push_back({Buffer(runtime.pool)});
}

void ViewOutput::set_author(Author author) {
  if (author.bytes() == author_.bytes()) return;
  flush();
  author_ = std::move(author);
}

[[gnu::always_inline]] inline char* ViewOutput::extend_events(std::size_t size,
                                                              const AckToken& token) {
  if (events_.empty() || events_.is_full() || size > events_.own_packets.spare()) [[unlikely]] {
    route_events();
    events_.own_packets.reserve(std::max(size, 2 * kLargePacket));
    token_of_events_ = token;
    most_run_bytes_ = router_.most_run_bytes();
  }
  return events_.own_packets.extend(size);
}

[[gnu::always_inline]] inline void ViewOutput::add_event(Bytes packet, Bytes topic,
                                                         mqtt::Version version, views::ViewId view,
                                                         bool is_repeat) {
  const auto size = static_cast<std::uint32_t>(packet.size());
  const bool is_alone = size >= kLargePacket;
  if (is_repeat && !events_.empty() && !is_alone) {
    PublishBatch::Entry& last = events_.entries[events_.size - 1];
    if (!last.is_alone && last.try_extend(size, most_run_bytes_)) return;
  }
  views_of_events_[events_.size] = view;
  events_.add({nullptr, packet.data(), size, 1, version, is_alone}, topic);
}

void ViewOutput::route_events(const CheckedPayload* checked) {
  if (events_.empty()) return;
  const Publisher publisher{.source = PublishSource::view, .author = &author_, .checked = checked};
  AckToken token = token_of_events_;
  router_.match(events_);
  router_.for_each_run(events_, [&](const MatchedRun& matched, std::size_t entry) {
    const auto pass = [&](const Run& run) {
      token.weight = run.count;
      router_.route(run, matched.routes, publisher, token);
    };
    const auto refuse = [&](const mqtt::Publish& message, const PublishDecision& decision) {
      quarantine_.keep(*decision.event, decision.fault, message, {}, token_of_events_);
      while (message.topic.data() >= events_.entries[entry].packets + events_.entries[entry].size)
        ++entry;
      views::Counts& counts = views_.find(views_of_events_[entry])->counts;
      --counts.published;
      ++counts[views::Skip::rejected];
    };
    policy_.screen(publisher, matched, pass, refuse);
  });
}

// A payload that has been checked ahead of time goes in a batch of its own.
void ViewOutput::publish(const mqtt::Publish& fields, mqtt::Version version, views::ViewId view,
                         const AckToken& token, const CheckedPayload* checked) {
  if (checked != nullptr) route_events();
  const std::size_t size = mqtt::encoded_size(fields, version);
  char* const packet = extend_events(size, token);
  mqtt::put_publish(packet, fields, version);
  const char* const topic = packet + size - mqtt::remaining_length(fields, version) + 2;
  add_event({packet, size}, {topic, fields.topic.size()}, version, view, false);
  if (checked != nullptr) route_events(checked);
}

std::size_t ViewOutput::publish_renamed(Bytes& packets, mqtt::Version version,
                                        views::Renamer& renamer, views::ViewId view,
                                        const AckToken& token) {
  std::size_t count = 0;
  const bool is_enforcing = validation_.any();
  CheckSteps steps;
  Bytes rest = packets;
  for (Bytes last_source; !rest.empty(); ++count) {
    Bytes after = rest;
    const mqtt::Frame frame = mqtt::take_frame(after);
    const Bytes source(frame.body().data() + 2, mqtt::load_u16(frame.body().data()));
    const Bytes tail(source.end(), after.data());
    const bool is_repeat = mqtt::is_same_text(source, last_source);
    if (!is_repeat && !renamer.rename(source)) break;
    const std::size_t topic_size = renamer.size();
    const std::size_t remaining = 2 + topic_size + tail.size();
    const std::size_t size = 1 + mqtt::varint_size(remaining) + remaining;
    if (size > runtime_.limits.max_packet_bytes) break;
    if (is_enforcing && (!is_repeat || steps.all() != 0)) {
      steps = steps_to_check(renamer.text(), tail.size());
      if (!steps.fit_a_batch()) break;
      effort_ += steps.all();
    }

    char* const packet = extend_events(size, token);
    *packet = static_cast<char>(frame.first_byte() & ~mqtt::kDuplicateFlag);
    char* const topic = mqtt::put_u16(mqtt::put_varint(packet + 1, remaining), topic_size);
    // What the two topics end with alike is copied together with the tail.
    char* const to = renamer.put_head(topic);
    put(to, {tail.data() - (topic + topic_size - to), after.data()});
    add_event({packet, size}, {topic, topic_size}, version, view, is_repeat);
    last_source = source;
    rest = after;
  }
  effort_ += renamer.take_effort();
  packets = rest;
  return count;
}

void ViewOutput::send(const DerivedHeader& header, const mqtt::Publish& fields) {
  const mqtt::Version version = header.record.version;
  if (header.record.view != header_.record.view || version != header_.record.version)
    send_to_owners();
  header_ = header;
  const ShardIndex owner = runtime_.fabric.owner_of(fields.topic);
  OwnerBatch& owned = for_owners_[owner];
  if (owned.packets.empty()) filled_.push_back(owner);
  const std::size_t size = mqtt::encoded_size(fields, version);
  mqtt::put_publish(owned.packets.extend(size), fields, version);
  // The owner reads the source once for each claim, and may store it with each.
  const std::size_t cost = size + kCostOfAPacket + header.source.size() + author_.bytes().size();
  owned.cost += static_cast<std::uint32_t>(cost);
  untaken_ += cost;
}

ViewOutput::CheckSteps ViewOutput::steps_to_check(Bytes topic, std::size_t payload_size) {
  const Validation::LiveEvent* const live = validation_.event_of(topic);
  if (live == nullptr) return {};
  const catalog::Event& event = *live->event;
  return {std::min(topic.size() * event.topic.steps_of_a_byte(), catalog::Template::kMostSteps),
          event.schema ? catalog::Schema::most_steps(payload_size, event.schema->steps_of_a_byte())
                       : 0};
}

void ViewOutput::send_to_owners() {
  for (const ShardIndex owner : filled_) {
    OwnerBatch& owned = for_owners_[owner];
    record::Derived derived = header_.record;
    derived.cost = std::exchange(owned.cost, 0);
    derived.source_size = static_cast<std::uint16_t>(header_.source.size());
    derived.author_size = static_cast<std::uint16_t>(author_.bytes().size());
    derived.ancestors_size = static_cast<std::uint8_t>(header_.ancestors.size());
    runtime_.acks.expect(derived.token);
    if (owner == runtime_.index) {
      references_.take(derived, header_.source, header_.ancestors, author_, owned.packets.bytes(),
                       owner);
    } else {
      runtime_.outbox.forward(owner, derived, header_.source, header_.ancestors, author_.bytes(),
                              owned.packets.bytes());
    }
    owned.packets.clear();
  }
  filled_.clear();
}

void ViewOutput::flush() {
  route_events();
  send_to_owners();
}

void ViewOutput::note_congestion() { is_shard_congested_ = commits_.is_shard_congested(); }

}  // namespace switchyard
