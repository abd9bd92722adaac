#include "control/mesh/site.h"

#include <algorithm>

#include "control/mesh/definition.h"
#include "dataplane/base/hash.h"

namespace switchyard::mesh {
namespace {

SiteId identify_site(const MeshOptions& options, Depot& depot) {
  if (!options.site.empty()) return hash_of(options.site, 0);
  const std::string stored = depot.facts(kHome, Fact::site)[""];
  if (stored.size() == sizeof(SiteId)) return load<SiteId>(stored.data());
  const SiteId fresh = random_id();
  depot.put(kHome, Fact::site, {}, bytes_of(fresh));
  return fresh;
}

}  // namespace

Site::Site(Setting& given)
    : setting(given),
      depot(given.options.data_folder / Depot::kFile),
      routing(identify_site(given.options, depot)),
      limits(given.controls.limits()),
      last_kept_{random_id()},
      last_fleeting_{random_id()} {
  for (const auto& [first, block] : depot.facts(kHome, Fact::seen)) {
    if (first.size() == sizeof(Stamp) && block.size() == sizeof(Seen::Block))
      seen_kept_.restore(load<Stamp>(first.data()), load<Seen::Block>(block.data()));
  }
}

// The broker would end the links' own connection for a message that it cannot take.
bool Site::admits(Border& from, const mqtt::Publish& message) {
  LinkCounts& counts = from.counts();
  ++counts.received;
  if (mqtt::check_publish(message, limits.max_topic_levels) ||
      !find_property(message.properties, mqtt::PropertyId::topic_alias).encoded.empty()) {
    counts.drop(Drop::invalid);
  } else if (!routing.customs(from.id()).lets_in(message.topic)) {
    counts.drop(Drop::not_allowed);
  } else {
    return true;
  }
  return false;
}

void Site::originate(Border& from, mqtt::Publish message) {
  if (!admits(from, message)) return;
  Envelope envelope{.path = take_path_property(message)};
  envelope.message = message;
  if (std::ranges::count(envelope.path, routing.self()) != 0) {
    ++from.counts().duplicates;
    return;
  }
  // A bridge's broker counts as a site, so that nothing goes back to it.
  if (from.id() != kHome) envelope.path.push_back(from.id());
  Stamp& last = envelope.is_kept() ? last_kept_ : last_fleeting_;
  ++last.sequence;
  envelope.stamp = last;
  pass_on(from, envelope);
}

// A copy that may not enter here is not noted, since one that may can still come another way.
void Site::relay(Border& from, Envelope envelope) {
  if (!admits(from, envelope.message)) return;
  if (std::ranges::count(envelope.path, routing.self()) != 0 ||
      !(envelope.is_kept() ? seen_kept_ : seen_fleeting_).note(envelope.stamp)) {
    ++from.counts().duplicates;
    return;
  }
  pass_on(from, envelope);
}

void Site::pass_on(Border& from, Envelope& envelope) {
  if (envelope.path.size() >= kLongestPath) return from.counts().drop(Drop::too_many_hops);
  if (mqtt::encoded_size(envelope.message, mqtt::Version::v5) > kLargestMessage)
    return from.counts().drop(Drop::too_large);
  envelope.path.push_back(routing.self());
  const std::vector<BorderId>& onward = routing.destinations(envelope.message.topic, envelope.path);
  if (onward.empty() && from.id() == kHome) return;
  const std::string bytes = envelope.encode();
  // Decoded anew, its properties are in one piece.
  const Envelope whole = Envelope::decode(bytes).value_or(envelope);
  if (from.id() != kHome) borders.at(kHome)->offer(whole, bytes);
  for (const BorderId id : onward) {
    if (id != from.id()) borders.at(id)->offer(whole, bytes);
  }
}

void Site::commit() {
  seen_fleeting_.take_changes([](Stamp, const Seen::Block*) {});
  seen_kept_.take_changes([&](Stamp first, const Seen::Block* block) {
    if (block == nullptr) return depot.erase(kHome, Fact::seen, bytes_of(first));
    depot.put(kHome, Fact::seen, bytes_of(first), bytes_of(*block));
  });
  depot.commit();
}

bool Site::is_congested() const { return borders.at(kHome)->spool().bytes > 32 * kMiB; }

void Site::log(const MeshOptions::Log& to, const std::string& line) {
  constexpr std::size_t kLinesASecond = 20;
  if (now - log_second_ >= std::chrono::seconds(1)) {
    log_second_ = now;
    lines_logged_ = 0;
  }
  if (++lines_logged_ <= kLinesASecond) to(line);
}

}  // namespace switchyard::mesh
