#include "dataplane/shard/view_claims.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// About what an entry costs beside its text.
constexpr std::size_t kMappedBytes = 256;

}  // namespace

void ViewClaims::open(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                      const Origin& origin) {
  output_.flush();
  live_ = &live;
  ancestors_.clear();
  if (input.provenance) {
    const std::uint64_t parent = hash_of(input.provenance->source, shard_.fabric.settings.seed);
    ancestors_.append(input.provenance->ancestors).append(bytes_of(parent));
  }
  envelope_ = {origin, live.id, source.topic, ancestors_, !source.retain};
  ++pass_;
  digest_seed_ = given_ = 0;
  preserves_ = false;
  next_.reset();
}

bool ViewClaims::begin(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                       const Origin& origin) {
  source_ = live.sources.find(source.topic);
  if (source_ == live.sources.end()) {
    if (!shard_.views.has_room(kMappedBytes + source.topic.size())) {
      ++live.counts[views::Skip::no_memory];
      return false;
    }
    source_ = live.sources
                  .try_emplace(PooledText(source.topic, shard_.pool), shard_.pool,
                               shard_.fabric.settings.seed)
                  .first;
  }
  open(live, input, source, origin);
  preserves_ = std::exchange(source_->second.edition, live.edition) == live.edition &&
               (live.view->manner().preserves_topics || !source.retain);
  return true;
}

bool ViewClaims::begin_removal(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                               const Origin& origin) {
  source_ = live.sources.find(source.topic);
  if (source_ == live.sources.end()) return false;
  open(live, input, source, origin);
  return true;
}

bool ViewClaims::is_ancestor(Bytes topic) const {
  if (topic == envelope_.source) return true;
  if (ancestors_.empty()) return false;
  const std::uint64_t hash = hash_of(topic, shard_.fabric.settings.seed);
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
    const std::uint64_t seed = shard_.fabric.settings.seed + static_cast<unsigned>(fields.qos);
    digest_seed_ = hash_of(fields.properties, hash_of(ancestors_, seed)) | 1;
    expires_ =
        !mqtt::find_property(fields.properties, mqtt::PropertyId::message_expiry).encoded.empty();
  }
  Topics& topics = source_->second.topics;
  auto claimed = topics.find(fields.topic);
  if (claimed == topics.end()) {
    if (!shard_.views.has_room(kMappedBytes + fields.topic.size() + fields.payload.size())) {
      ++counts[views::Skip::no_memory];
      return;
    }
    claimed = topics.add(fields.topic);
  }
  ++given_;
  claimed->second.pass = pass_;
  // A value that expires is sent again, to start its time anew.
  const std::uint64_t digest = hash_of(fields.payload, digest_seed_);
  if (std::exchange(claimed->second.digest, digest) == digest && !expires_ && !envelope_.is_event) {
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
