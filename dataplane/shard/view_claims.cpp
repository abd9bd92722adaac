#include "dataplane/shard/view_claims.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// About what an entry costs beside its text.
constexpr std::size_t kMappedBytes = 256;

// It is stored, so it has no secret seed.
std::uint64_t ancestor_hash(Bytes topic) { return hash_of(topic, 0); }

}  // namespace

void ViewClaims::open(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                      const AckToken& token) {
  output_.flush();
  live_ = &live;
  ancestors_.clear();
  if (input.provenance) {
    const std::uint64_t parent = ancestor_hash(input.provenance->source);
    ancestors_.append(input.provenance->ancestors).append(bytes_of(parent));
  }
  envelope_ = {.token = token,
               .view = live.id,
               .source = source.topic,
               .ancestors = ancestors_,
               .fingerprint = live.view != nullptr ? live.view->fingerprint() : 0,
               .is_event = !source.retain,
               .is_repeat = input.is_repeat,
               .is_promised = source.qos != mqtt::Qos::at_most_once && !input.is_surveyed};
  ++pass_;
  digest_seed_ = given_ = 0;
  preserves_ = false;
  next_.reset();
}

bool ViewClaims::begin(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                       const AckToken& token) {
  source_ = live.sources.find(source.topic);
  if (source_ == live.sources.end()) {
    if (!shard_.views.has_room(kMappedBytes + source.topic.size())) {
      shard_.views.refuse(live, views::Skip::no_memory, token);
      return false;
    }
    source_ = live.add_source(source.topic, shard_.fabric.settings.seed);
  }
  open(live, input, source, token);
  source_->second.is_of_events = !source.retain;
  preserves_ = std::exchange(source_->second.edition, live.edition) == live.edition &&
               (live.view->manner().preserves_topics || !source.retain);
  return true;
}

bool ViewClaims::begin_removal(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                               const AckToken& token) {
  source_ = live.sources.find(source.topic);
  if (source_ == live.sources.end()) return false;
  open(live, input, source, token);
  return true;
}

bool ViewClaims::is_ancestor(Bytes topic) const {
  if (topic == envelope_.source) return true;
  if (ancestors_.empty()) return false;
  const std::uint64_t hash = ancestor_hash(topic);
  for (Bytes rest = ancestors_; !rest.empty();) {
    if (record::take<std::uint64_t>(rest) == hash) return true;
  }
  return false;
}

void ViewClaims::claim(const mqtt::Publish& fields, mqtt::Version version) {
  views::Counts& counts = live_->counts;
  if (is_ancestor(fields.topic)) {
    ++counts[views::Skip::cycle];
    return;
  }
  if (digest_seed_ == 0) {
    std::uint64_t seed = shard_.fabric.settings.seed + envelope_.fingerprint +
                         static_cast<unsigned>(fields.qos) + (envelope_.is_event ? 4 : 0);
    for (const Bytes part : {fields.properties, Bytes(ancestors_), output_.author().bytes()})
      seed = hash_of(part, seed);
    digest_seed_ = seed | 1;
    expires_ =
        !mqtt::find_property(fields.properties, mqtt::PropertyId::message_expiry).encoded.empty();
  }
  Topics& topics = source_->second.topics;
  auto claimed = topics.find(fields.topic);
  if (claimed == topics.end()) {
    if (!shard_.views.has_room(kMappedBytes + fields.topic.size() + fields.payload.size()))
      return shard_.views.refuse(*live_, views::Skip::no_memory, envelope_.token);
    claimed = topics.add(fields.topic);
  }
  ++given_;
  claimed->second.pass = pass_;
  // A value that expires is sent again, to start its time anew.
  const std::uint64_t digest = hash_of(fields.payload, digest_seed_);
  if (std::exchange(claimed->second.digest, digest) == digest && !expires_ && !envelope_.is_event &&
      !envelope_.is_repeat) {
    ++counts[views::Skip::unchanged];
    return;
  }
  envelope_.version = version;
  output_.send(envelope_, fields);
}

bool ViewClaims::withdraw_next() {
  Topics& topics = source_->second.topics;
  if (!preserves_ && given_ != topics.size()) {
    const Topics::iterator at = next_.value_or(topics.begin());
    next_ = std::next(at);
    if (at->second.pass != pass_) {
      output_.send(envelope_, {.topic = at->first, .retain = true});
      topics.erase(at);
    }
    return true;
  }
  output_.flush();
  if (topics.empty()) live_->sources.erase(source_);
  live_ = nullptr;
  return false;
}

}  // namespace switchyard
