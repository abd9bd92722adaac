#include "control/links/spool/store.h"

#include "control/links/spool/replay.h"

namespace switchyard::links {

LinkStore::LinkStore(LinkGateway& gateway, std::uint64_t term, const StoreTuning& tuning)
    : gateway_(gateway), term_(term), shared_{tuning}, replay_(std::make_unique<Replay>(*this)) {}

LinkStore::~LinkStore() = default;

bool LinkStore::poll() {
  if (!is_loaded() && replay_->advance()) replay_.reset();
  if (write_ != nullptr && is_done(*write_)) end_write();
  if (is_busy()) return false;
  end_reads();
  return true;
}

bool LinkStore::has_news() const {
  if (!is_loaded()) return replay_->has_news();
  if (write_ != nullptr) return write_->is_done;
  return std::ranges::any_of(reads_, [](const auto& each) { return each.second->is_done.load(); });
}

void LinkStore::commit() {
  for (auto& [endpoint, spool] : spools_) spool.end_turn();
  // A checkpoint must not name a chunk that a copy in the same commit replaces.
  advance_copies();
  const std::uint64_t durable_replay_from = replay_from_;
  advance_checkpoint();
  review_log();
  limit_memory();
  for (auto& [endpoint, spool] : spools_) {
    if (reads_.contains(endpoint)) continue;
    if (const std::optional<log::Point> from = spool.begin_read())
      reads_[endpoint] = begin_read(*from, kReadBytes);
  }
  if (shared_.commit.empty()) return;
  write_ = std::make_shared<LinkLogWrite>();
  write_->term = term_;
  write_->frames = shared_.commit.take(durable_replay_from);
  write_->segment_bytes = shared_.tuning.segment_bytes;
  write_->begins_segment = std::exchange(was_cleared_, false);
  write_->trim_to = trim_to_;
  gateway_.begin(write_);
}

void LinkStore::end_write() {
  const std::shared_ptr<LinkLogWrite> write = std::exchange(write_, nullptr);
  ++commits_;
  end_ = write->end.position;
  for (const LinkLogWrite::Frame& frame : write->frames) {
    const std::optional<ChunkHead> head = ChunkHead::of(*frame.body);
    if (head && spools_.contains(head->endpoint)) spool(head->endpoint).note_written(*head, frame);
  }
}

std::shared_ptr<LinkLogRead> LinkStore::begin_read(const log::Point& from, std::size_t size) {
  auto read = std::make_shared<LinkLogRead>();
  read->term = term_;
  read->from = from;
  read->size = size;
  gateway_.begin(read);
  return read;
}

void LinkStore::end_reads() {
  std::erase_if(reads_, [&](const auto& each) {
    const auto& [endpoint, read] = each;
    if (!is_done(*read)) return false;
    for (const log::Frame& frame : read->frames) {
      const auto head = frame.is_gap() ? std::nullopt : ChunkHead::of(frame.body);
      if (head && head->endpoint == endpoint) spool(endpoint).note_read(*head, frame);
    }
    spool(endpoint).end_read();
    return true;
  });
}

void LinkStore::change(const StoreRecord& record) {
  shared_.commit.add(record);
  apply(record);
}

void LinkStore::apply(const StoreRecord& record) {
  using Type = StoreRecord::Type;
  switch (record.type) {
    case Type::fact:
    case Type::no_fact: return apply_to_facts(record);
    case Type::value:
    case Type::no_value: return apply_to_values(record);
    case Type::settled:
    case Type::released:
    case Type::totals:
    case Type::chunk: return spool(record.endpoint).replay(record);
    case Type::no_endpoint:
      spools_.erase(record.endpoint);
      reads_.erase(record.endpoint);
      return erase_facts_if([&](const FactKey& key) { return get<0>(key) == record.endpoint; });
    case Type::clear:
      spools_.clear();
      reads_.clear();
      while (!values_.empty())
        apply_to_values({.type = Type::no_value, .name = values_.begin()->first});
      return erase_facts_if([](const FactKey& key) { return get<1>(key) != MetaKind::imported; });
    case Type::old_message: break;
  }
  throw SpoolFailure("a record of the links' log has an unknown type");
}

void LinkStore::apply_to_facts(const StoreRecord& record) {
  const auto [fact, is_new] =
      facts_.try_emplace({record.endpoint, record.kind, std::string(record.name)});
  if (!is_new) content_bytes_ -= record.name.size() + fact->second.size();
  if (record.type == StoreRecord::Type::no_fact) {
    facts_.erase(fact);
    return;
  }
  fact->second = record.value;
  content_bytes_ += record.name.size() + record.value.size();
}

void LinkStore::erase_facts_if(const std::function<bool(const FactKey&)>& is_unwanted) {
  std::erase_if(facts_, [&](const auto& fact) {
    if (!is_unwanted(fact.first)) return false;
    content_bytes_ -= get<2>(fact.first).size() + fact.second.size();
    return true;
  });
}

void LinkStore::apply_to_values(const StoreRecord& record) {
  const auto [entry, is_new] = values_.try_emplace(std::string(record.name));
  auto& [topic, stored] = *entry;
  if (!is_new) {
    value_order_.erase({stored.number, topic});
    content_bytes_ -= topic.size() + stored.record.size();
  }
  if (record.type == StoreRecord::Type::no_value) {
    values_.erase(entry);
    return;
  }
  stored = {record.first, std::string(record.value)};
  value_order_.emplace(stored.number, topic);
  content_bytes_ += topic.size() + stored.record.size();
}

bool LinkStore::is_empty() const {
  return spools_.empty() && values_.empty() && std::ranges::all_of(facts_, [](const auto& fact) {
           return get<1>(fact.first) == MetaKind::imported;
         });
}

// The checkpoint that follows begins a segment, so all the others can go.
void LinkStore::clear() {
  change({StoreRecord::Type::clear});
  shared_.commit.seal_records();
  checkpoint_ = Checkpoint{end_};
  was_cleared_ = true;
}

std::set<EndpointId> LinkStore::endpoints() const {
  std::set<EndpointId> found;
  for (const auto& [key, value] : facts_) found.insert(get<0>(key));
  for (const auto& [endpoint, spool] : spools_) found.insert(endpoint);
  return found;
}

void LinkStore::erase_endpoint(EndpointId endpoint) {
  change({StoreRecord::Type::no_endpoint, endpoint});
  shared_.commit.seal_records();
  owes_review_ = true;
}

Spool& LinkStore::spool(EndpointId endpoint) {
  return spools_.try_emplace(endpoint, shared_, endpoint).first->second;
}

void LinkStore::put(EndpointId endpoint, MetaKind kind, Bytes name, Bytes value) {
  if (find(endpoint, kind, name) != value)
    change({StoreRecord::Type::fact, endpoint, 0, 0, kind, name, value});
}

void LinkStore::erase(EndpointId endpoint, MetaKind kind, Bytes name) {
  if (find(endpoint, kind, name)) change({StoreRecord::Type::no_fact, endpoint, 0, 0, kind, name});
}

void LinkStore::erase_all(EndpointId endpoint, MetaKind kind) {
  for (const auto& [name, value] : metadata(endpoint, kind)) erase(endpoint, kind, name);
}

std::optional<Bytes> LinkStore::find(EndpointId endpoint, MetaKind kind, Bytes name) const {
  const auto found = facts_.find({endpoint, kind, std::string(name)});
  return found != facts_.end() ? std::optional<Bytes>(found->second) : std::nullopt;
}

std::map<std::string, std::string> LinkStore::metadata(EndpointId endpoint, MetaKind kind) const {
  std::map<std::string, std::string> found;
  for (auto fact = facts_.lower_bound({endpoint, kind, {}});
       fact != facts_.end() && get<0>(fact->first) == endpoint && get<1>(fact->first) == kind;
       ++fact)
    found.emplace(get<2>(fact->first), fact->second);
  return found;
}

std::uint64_t LinkStore::number(EndpointId endpoint, MetaKind kind) const {
  const Bytes stored = find(endpoint, kind).value_or(Bytes());
  return stored.size() == sizeof(std::uint64_t) ? load<std::uint64_t>(stored.data()) : 0;
}

void LinkStore::put_value(const Value& value) {
  change({.type = StoreRecord::Type::value,
          .first = value.number,
          .name = value.topic,
          .value = value.record});
}

void LinkStore::erase_value(Bytes topic) {
  if (values_.contains(topic)) change({.type = StoreRecord::Type::no_value, .name = topic});
}

std::optional<LinkStore::Value> LinkStore::find_value(Bytes topic) const {
  const auto found = values_.find(topic);
  if (found == values_.end()) return std::nullopt;
  return Value{found->first, found->second.number, found->second.record};
}

bool LinkStore::scan_values(Number after, const VisitValue& visit) const {
  return std::all_of(value_order_.lower_bound({after + 1, {}}), value_order_.end(),
                     [&](const auto& each) {
                       const auto& [number, topic] = each;
                       return visit({topic, number, values_.find(topic)->second.record});
                     });
}

bool LinkStore::scan_values(Bytes after_topic, const VisitValue& visit) const {
  return std::all_of(values_.upper_bound(after_topic), values_.end(), [&](const auto& each) {
    return visit({each.first, each.second.number, each.second.record});
  });
}

Number LinkStore::last_value_number() const {
  return value_order_.empty() ? 0 : value_order_.rbegin()->first;
}

}  // namespace switchyard::links
