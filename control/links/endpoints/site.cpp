#include "control/links/endpoints/site.h"

#include <algorithm>

#include "dataplane/base/hash.h"

namespace switchyard::links {
namespace {

// An invalid message would make the broker close the local session. Limits are checked later.
bool is_valid_message(const mqtt::Publish& message) {
  return !mqtt::check_publish(message, UINT16_MAX + 1) &&
         find_property(message.properties, mqtt::PropertyId::topic_alias).encoded.empty();
}

SiteId identify_site(LinkContext& context, LinkStore& store) {
  if (!context.options.site.empty()) return hash_of(context.options.site, 0);
  if (const SiteId stored = store.number(kLocal, MetaKind::site); stored != 0) return stored;
  const SiteId fresh = context.environment.random();
  store.put(kLocal, MetaKind::site, {}, bytes_of(fresh));
  return fresh;
}

}  // namespace

Site::Site(LinkContext& given, LinkStore& loaded)
    : context(given), store(loaded), routing(identify_site(given, store)),
      limits(given.gateway.limits()), last_durable_{given.environment.random()},
      last_qos0_{given.environment.random()} {
  for (const auto& [first, block] : store.metadata(kLocal, MetaKind::seen)) {
    if (first.size() == sizeof(MessageId) && block.size() == sizeof(DuplicateFilter::Block))
      seen_durable_.restore(load<MessageId>(first.data()),
                            load<DuplicateFilter::Block>(block.data()));
  }
}

bool Site::may_enter(LinkEndpoint& from, const mqtt::Publish& message) {
  LinkCounts& counts = from.counts();
  ++counts.received;
  if (!is_valid_message(message)) {
    counts.drop(Drop::invalid);
  } else if (!routing.acl(from.id()).may_import(message.topic)) {
    counts.drop(Drop::not_allowed);
  } else {
    return true;
  }
  return false;
}

bool Site::is_within_limits(LinkEndpoint& from, const LinkEnvelope& envelope) {
  if (envelope.path.size() >= kLongestPath) {
    from.counts().drop(Drop::too_many_hops);
  } else if (mqtt::encoded_size(envelope.message, mqtt::Version::v5) > kLargestMessage) {
    from.counts().drop(Drop::too_large);
  } else {
    return true;
  }
  return false;
}

void Site::originate(LinkEndpoint& from, mqtt::Publish message) {
  if (!may_enter(from, message)) return;
  LinkEnvelope envelope{.path = take_path_property(message)};
  envelope.message = message;
  if (std::ranges::count(envelope.path, routing.self()) != 0) {
    ++from.counts().duplicates;
    return;
  }
  // A bridge's broker counts as a site, so that nothing goes back to it.
  if (from.id() != kLocal) envelope.path.push_back(from.id());
  if (!is_within_limits(from, envelope)) return;
  MessageId& last = envelope.is_durable() ? last_durable_ : last_qos0_;
  ++last.sequence;
  envelope.id = last;
  route(from, envelope);
}

// A refused copy is not marked as seen, since another link may still be allowed to bring it.
void Site::forward(LinkEndpoint& from, LinkEnvelope& envelope) {
  if (!may_enter(from, envelope.message) || !is_within_limits(from, envelope)) return;
  if (!envelope.message.retain) envelope.version = {};
  if (std::ranges::count(envelope.path, routing.self()) != 0 ||
      !(envelope.is_durable() ? seen_durable_ : seen_qos0_).insert(envelope.id)) {
    ++from.counts().duplicates;
    return;
  }
  route(from, envelope);
}

// A far site cannot know what a profile keeps out, so that is not counted.
void Site::merge(LinkEndpoint& from, LinkEnvelope envelope) {
  const mqtt::Publish& message = envelope.message;
  if (!is_valid_message(message) || !message.retain || !envelope.version ||
      mqtt::encoded_size(message, mqtt::Version::v5) > kLargestMessage)
    return from.counts().drop(Drop::invalid);
  if (from.imports_retained(message.topic)) retained.merge(from, std::move(envelope));
}

void Site::route(LinkEndpoint& from, LinkEnvelope& envelope) {
  envelope.path.push_back(routing.self());
  const std::vector<EndpointId>& onward =
      routing.destinations(envelope.message.topic, envelope.path);
  if (envelope.message.retain) retained.pass(from, envelope, onward);
  if (onward.empty() && from.id() == kLocal) return;
  routed_.clear();
  envelope.append_to(routed_);
  // Decoded anew, its properties are in one piece.
  if (!envelope.message.extra_properties.empty())
    envelope = LinkEnvelope::decode(routed_).value_or(envelope);
  if (from.id() != kLocal) endpoints.at(kLocal)->offer(envelope, routed_);
  for (const EndpointId id : onward) {
    if (id == from.id()) continue;
    LinkEndpoint& endpoint = *endpoints.at(id);
    endpoint.offer(envelope, routed_);
    if (envelope.is_durable() && from.id() != kLocal) from.note_forwarded_to(endpoint);
  }
}

void Site::commit() {
  seen_qos0_.take_changes([](MessageId, const DuplicateFilter::Block*) {});
  seen_durable_.take_changes([&](MessageId first, const DuplicateFilter::Block* block) {
    if (block == nullptr) return store.erase(kLocal, MetaKind::seen, bytes_of(first));
    store.put(kLocal, MetaKind::seen, bytes_of(first), bytes_of(*block));
  });
  store.commit();
}

bool Site::is_congested() const {
  return endpoints.at(kLocal)->sendable_bytes() > context.options.arrival_bytes || is_flooded();
}

bool Site::is_flooded() const {
  return endpoints.at(kLocal)->spool().bytes >= LinkEndpoint::kFloodBytes;
}

void Site::log(const LinkOptions::Log& to, const std::string& line) {
  constexpr std::size_t kLinesASecond = 20;
  if (now - log_second_ >= std::chrono::seconds(1)) {
    log_second_ = now;
    lines_logged_ = 0;
  }
  if (++lines_logged_ <= kLinesASecond) to(line);
}

}  // namespace switchyard::links
