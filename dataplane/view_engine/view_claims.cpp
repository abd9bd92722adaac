#include "dataplane/view_engine/view_claims.h"

#include "dataplane/view_engine/views.h"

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
  header_ = {{.token = token,
              .fingerprint = live.view != nullptr ? live.view->fingerprint() : 0,
              .view = live.id,
              .is_event = !source.retain,
              .is_repeat = input.is_repeat,
              .is_promised = source.qos != mqtt::Qos::at_most_once && !input.is_rescanned,
              .version = mqtt::Version::v5},
             source.topic,
             ancestors_};
  ++pass_;
  digest_seed_ = given_ = 0;
  preserves_ = false;
  next_.reset();
}

bool ViewClaims::begin(LiveView& live, const ViewInput& input, const mqtt::Publish& source,
                       const AckToken& token) {
  source_ = live.sources.find(source.topic);
  if (source_ == live.sources.end()) {
    if (!views_.has_room(kMappedBytes + source.topic.size())) {
      views_.refuse(live, views::Skip::no_memory, token);
      return false;
    }
    source_ = live.add_source(source.topic, runtime_.fabric.settings.seed);
  }
  open(live, input, source, token);
  source_->second.is_of_events = !source.retain;
  preserves_ = std::exchange(source_->second.edition, live.edition) == live.edition &&
               (live.view->options().preserves_topics || !source.retain);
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
  if (topic == header_.source) return true;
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
    std::uint64_t seed = runtime_.fabric.settings.seed + header_.record.fingerprint +
                         static_cast<unsigned>(fields.qos) + (header_.record.is_event ? 4 : 0);
    for (const Bytes part : {fields.properties, Bytes(ancestors_), output_.author().bytes()})
      seed = hash_of(part, seed);
    digest_seed_ = seed | 1;
    expires_ =
        !mqtt::find_property(fields.properties, mqtt::PropertyId::message_expiry).encoded.empty();
  }
  Topics& topics = source_->second.topics;
  auto claimed = topics.find(fields.topic);
  if (claimed == topics.end()) {
    if (!views_.has_room(kMappedBytes + fields.topic.size() + fields.payload.size()))
      return views_.refuse(*live_, views::Skip::no_memory, header_.record.token);
    claimed = topics.add(fields.topic);
  }
  ++given_;
  claimed->second.pass = pass_;
  // A value that expires is sent again, to start its time anew.
  const std::uint64_t digest = hash_of(fields.payload, digest_seed_);
  if (std::exchange(claimed->second.digest, digest) == digest && !expires_ &&
      !header_.record.is_event && !header_.record.is_repeat) {
    ++counts[views::Skip::unchanged];
    return;
  }
  header_.record.version = version;
  output_.send(header_, fields);
}

bool ViewClaims::withdraw_next() {
  Topics& topics = source_->second.topics;
  if (!preserves_ && given_ != topics.size()) {
    const Topics::iterator at = next_.value_or(topics.begin());
    next_ = std::next(at);
    if (at->second.pass != pass_) {
      output_.send(header_, {.topic = at->first, .retain = true});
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
