#include "control/streams/revision.h"

#include <fmt/format.h>

#include <set>

#include "control/common/encodings.h"

namespace switchyard {
namespace {

StreamDefinition with_start(StreamDefinition definition, const StreamPosition& start) {
  definition.fields.insert(definition.fields.begin() + 1, {"start", start.text()});
  return definition;
}

}  // namespace

StreamRevision::StreamRevision(const StreamSnapshot& base)
    : base_(base), snapshot_(std::make_shared<StreamSnapshot>(base)) {}

bool StreamRevision::define(StreamDefinition definition, ChangedNames& names) {
  const StreamDefinition* const before = snapshot_->definitions.find(definition.name).get();
  if (before != nullptr && Json(before->fields).dump() == Json(definition.fields).dump())
    return false;
  (before != nullptr ? names.changed : names.added).push_back(definition.name);
  snapshot_->definitions.set(std::make_shared<const StreamDefinition>(std::move(definition)));
  return true;
}

void StreamRevision::undefine(const std::string& path, ChangedNames& names) {
  snapshot_->definitions.erase(path);
  names.removed.push_back(path);
}

std::uint32_t StreamRevision::take_id() {
  check_count(snapshot_->directory.last_id + 1, stream::kLastId,
              "streams and subscriptions in a data folder's life");
  return ++snapshot_->directory.last_id;
}

stream::Stream& StreamRevision::own(stream::StreamId id) {
  if (!own_.contains(id)) adopt(*snapshot_->directory.find(id));
  return *own_.at(id);
}

void StreamRevision::adopt(stream::Stream stream) {
  const auto mine = std::make_shared<stream::Stream>(std::move(stream));
  own_[mine->id] = mine.get();
  snapshot_->directory.put(mine);
}

void StreamRevision::put(stream::Stream stream, std::uint32_t partitions) {
  for (; stream.partitions() < partitions; ++snapshot_->partitions)
    stream.gauges.push_back(std::make_shared<stream::PartitionGauge>());
  adopt(std::move(stream));
}

void StreamRevision::put(const std::string& path, stream::Subscription subscription) {
  auto& place = own(snapshot_->stream_at(parent_of(path)).id).subscriptions[subscription.name];
  if (place == nullptr) ++snapshot_->subscriptions;
  place = std::make_shared<const stream::Subscription>(std::move(subscription));
}

void StreamRevision::set_space(NamespaceDraft draft) {
  snapshot_->directory.limit_space(draft.definition.name, draft.max_bytes);
  define(std::move(draft.definition), difference_.spaces);
}

void StreamRevision::remove_space(const std::string& path) {
  snapshot_->space_at(path);
  if (const auto streams = snapshot_->streams_in(path); !streams.empty()) {
    throw Refusal(Status::conflict,
                  fmt::format("the namespace {} has streams, such as {}; delete them first",
                              in_quotes(path), in_quotes(streams[0]->name)));
  }
  snapshot_->directory.spaces.erase(path);
  undefine(path, difference_.spaces);
}

void StreamRevision::set_stream(StreamDraft draft) {
  const std::string path = draft.definition.name;
  stream::Stream& stream = draft.stream;
  if (!define(std::move(draft.definition), difference_.streams)) return;
  if (!base_.directory.ids.contains(path)) {
    stream.id = take_id();
    return put(std::move(stream), draft.partitions);
  }
  const stream::Stream& before = snapshot_->stream_at(path);
  if (draft.partitions < before.partitions()) {
    throw Refusal(Status::conflict,
                  fmt::format("the stream has {}, and that cannot be lowered", before.partitions()),
                  draft.field + "partitions");
  }
  if (draft.partitions > before.partitions()) growing_.push_back(&base_.stream_at(path));
  stream.id = before.id;
  stream.gauges = before.gauges;
  stream.growths = before.growths;
  stream.subscriptions = before.subscriptions;
  put(std::move(stream), draft.partitions);
}

void StreamRevision::remove_stream(const std::string& path) {
  const stream::Stream& stream = base_.stream_at(path);
  for (const auto& entry : stream.subscriptions) remove_subscription(path + '/' + entry.first);
  snapshot_->partitions -= stream.partitions();
  own_.erase(stream.id);
  snapshot_->directory.streams.erase(stream.id);
  snapshot_->directory.ids.erase(path);
  if (snapshot_->definitions.find(stream.space) == nullptr &&
      !snapshot_->has_streams_in(stream.space))
    snapshot_->directory.spaces.erase(stream.space);
  undefine(path, difference_.streams);
}

void StreamRevision::set_subscription(SubscriptionDraft draft) {
  const std::string path = draft.definition.name;
  stream::Subscription& subscription = draft.subscription;
  const stream::StreamId stream_id = snapshot_->stream_at(parent_of(path)).id;
  StreamPosition start = draft.start.value_or(StreamPosition());
  if (snapshot_->definitions.find(path) == nullptr) {
    subscription.id = take_id();
    if (const stream::Stream* const stream = base_.directory.find(stream_id); stream && locate_)
      subscription.start = locate_(*stream, start);
  } else {
    const stream::Subscription& before = snapshot_->subscription_at(path);
    if (subscription.type != before.type) {
      throw Refusal(Status::conflict,
                    fmt::format("the subscription is {}; for another type, delete it first",
                                snapshot_->field_of(path, "type").dump()),
                    draft.field + "type");
    }
    start = read_position(Field(snapshot_->field_of(path, "start")));
    if (draft.start.value_or(start) != start) {
      throw Refusal(Status::conflict,
                    fmt::format("the subscription started at {}; seek moves it", start.text()),
                    draft.field + "start");
    }
    subscription.id = before.id;
    subscription.start = before.start;
    subscription.gauge = before.gauge;
  }
  if (define(with_start(std::move(draft.definition), start), difference_.subscriptions))
    put(path, std::move(subscription));
}

void StreamRevision::remove_subscription(const std::string& path) {
  const std::string name = snapshot_->subscription_at(path).name;
  own(snapshot_->stream_at(parent_of(path)).id).subscriptions.erase(name);
  --snapshot_->subscriptions;
  undefine(path, difference_.subscriptions);
}

void StreamRevision::merge(StreamsDocument document) {
  for (NamespaceDraft& draft : document.spaces) set_space(std::move(draft));
  for (StreamDraft& draft : document.streams) set_stream(std::move(draft));
  for (SubscriptionDraft& draft : document.subscriptions) {
    if (const Bytes stream = parent_of(draft.definition.name);
        !snapshot_->directory.ids.contains(stream)) {
      throw Refusal(Status::invalid, "there is no stream " + in_quotes(stream),
                    draft.field + "stream");
    }
    set_subscription(std::move(draft));
  }
}

void StreamRevision::check_limits() const {
  check_count(snapshot_->directory.streams.size(), kMostStreams, "streams");
  check_count(snapshot_->directory.spaces.size(), kMostNamespaces, "namespaces");
  check_count(snapshot_->partitions, kMostPartitionsInAll, "partitions in all");
  check_count(snapshot_->subscriptions, kMostSubscriptionsInAll, "subscriptions in all");
  std::set<Bytes> spaces(difference_.spaces.added.begin(), difference_.spaces.added.end());
  spaces.insert(difference_.spaces.changed.begin(), difference_.spaces.changed.end());
  for (const auto& [id, stream] : own_) {
    check_count(stream->subscriptions.size(), kMostSubscriptionsOfAStream,
                "subscriptions to one stream");
    spaces.insert(stream->space);
  }
  for (const Bytes space : spaces) {
    const auto* const most = snapshot_->field_of(space, "max_streams").as<std::int64_t>();
    if (most == nullptr) continue;
    if (const std::size_t count = snapshot_->streams_in(space).size();
        std::cmp_greater(count, *most)) {
      throw Refusal(Status::conflict,
                    fmt::format("the namespace {} would have {} streams, and its max_streams is {}",
                                in_quotes(space), count, *most));
    }
  }
}

void StreamRevision::record_growth(stream::StreamId id, stream::Offsets next_offsets) {
  own(id).growths.push_back(std::move(next_offsets));
}

void StreamRevision::restore_stream(StreamDraft draft, stream::StreamId id,
                                    std::vector<stream::Offsets> growths) {
  draft.stream.id = id;
  draft.stream.growths = std::move(growths);
  if (const stream::Stream* const before = snapshot_->directory.find(id)) {
    draft.stream.gauges = before->gauges;
    draft.stream.subscriptions = before->subscriptions;
  }
  define(std::move(draft.definition), difference_.streams);
  put(std::move(draft.stream), draft.partitions);
}

void StreamRevision::restore_subscription(SubscriptionDraft draft, stream::SubscriptionId id,
                                          stream::Offsets start) {
  const std::string path = draft.definition.name;
  draft.subscription.id = id;
  draft.subscription.start = std::move(start);
  if (snapshot_->definitions.find(path) != nullptr)
    draft.subscription.gauge = snapshot_->subscription_at(path).gauge;
  define(with_start(std::move(draft.definition), draft.start.value_or(StreamPosition())),
         difference_.subscriptions);
  put(path, std::move(draft.subscription));
}

void StreamRevision::forget_space(const std::string& path) {
  if (!snapshot_->has_streams_in(path)) return remove_space(path);
  snapshot_->directory.limit_space(path, 0);
  undefine(path, difference_.spaces);
}

std::vector<std::string> StreamRevision::summary() const {
  std::vector<std::string> parts;
  difference_.spaces.count_into(parts, "namespace");
  difference_.streams.count_into(parts, "stream");
  difference_.subscriptions.count_into(parts, "subscription");
  if (growing_.size() == 1) {
    parts.push_back(fmt::format("from {} to {} partitions", growing_[0]->partitions(),
                                own_.at(growing_[0]->id)->partitions()));
  }
  return parts;
}

}  // namespace switchyard
