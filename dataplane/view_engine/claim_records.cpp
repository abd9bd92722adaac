#include "dataplane/view_engine/claim_records.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/stored_provenance.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

ClaimRecords::ClaimRecords(Runtime& runtime, Commits& commits, StateLog& state_log,
                           Authors& authors, Retained& retained, Views& views,
                           References& references)
    : runtime_(runtime), commits_(commits), state_log_(state_log), authors_(authors),
      retained_(retained), views_(views), references_(references), kept_(runtime.pool),
      repeated_bytes_(runtime.pool) {}

ClaimRecords::Changes& ClaimRecords::open(const Shared& provenance, const AckToken& parent,
                                          bool is_promised) {
  const auto changes =
      std::make_shared<Changes>(Changes{provenance, decltype(Changes::list)(runtime_.pool)});
  changes->token = runtime_.aggregators.open_for(parent, [=, this](mqtt::Fault fault) {
    for (const Change& change : changes->list) end_change(changes->provenance, change);
    commits_.hold_if_congested(parent.publisher);
    if (!parent.awaits_results()) return;
    is_promised ? commits_.report_after(parent, fault) : runtime_.acks.report(parent, fault);
  });
  return *changes;
}

void ClaimRecords::add(Changes& changes, Bytes topic, Message message) {
  changes.list.push_back(begin_change(*changes.provenance, topic, std::move(message)));
}

void ClaimRecords::remove(const Shared& provenance, Bytes topic) {
  end_change(provenance, begin_change(*provenance, topic, {}));
}

ClaimRecords::Change ClaimRecords::begin_change(const Provenance& provenance, Bytes topic,
                                                Message message) {
  const std::uint64_t key =
      hash_of(topic, hash_of(provenance.source, runtime_.fabric.settings.seed + provenance.view));
  const auto kept = kept_.try_emplace(key).first;
  ++kept->second.pending;
  return {kept, ++last_number_, message ? std::move(message) : retained_.removal_of(topic)};
}

void ClaimRecords::end_change(const Shared& provenance, const Change& change) {
  Kept& kept = change.kept->second;
  if (change.number > kept.number) {
    kept.number = change.number;
    const Message& message = change.message;
    const bool withdraws =
        fields_of(message.packet_at(runtime_.now), message.version()).payload.empty();
    if (withdraws ? static_cast<bool>(kept.message) : !has_already(kept, *provenance, message))
      write(*provenance, message);
    withdraws ? set(kept, nullptr, {}) : set(kept, provenance, message);
  }
  if (--kept.pending == 0 && !kept.message) kept_.erase(change.kept);
}

// A start makes most claims anew, and they need not all be written again.
bool ClaimRecords::has_already(const Kept& kept, const Provenance& provenance,
                               const Message& message) const {
  return kept.message && kept.message.expires() == message.expires() &&
         kept.message.version() == message.version() &&
         kept.message.packet_at(runtime_.now) == message.packet_at(runtime_.now) &&
         kept.provenance->fingerprint == provenance.fingerprint &&
         kept.provenance->is_of_event == provenance.is_of_event &&
         kept.provenance->ancestors == provenance.ancestors &&
         kept.provenance->author.bytes() == provenance.author.bytes();
}

void ClaimRecords::set(Kept& kept, Shared provenance, Message message) {
  const auto size_of = [](const Shared& each) {
    return each ? each->source.size() + each->author.bytes().size() : 0;
  };
  repeated_bytes_.set(repeated_bytes_.bytes() + size_of(provenance) - size_of(kept.provenance));
  kept.provenance = std::move(provenance);
  kept.message = std::move(message);
}

void ClaimRecords::write(const Provenance& provenance, const Message& message) {
  StateLog& state_log = state_log_;
  const StateLog::Written written = state_log.write_message(message);
  write_provenance(state_log, provenance);
  state_log.write(durable::record::Claim{
      provenance.fingerprint, provenance.view, state_log.reference_to(written),
      provenance.is_of_event ? std::uint8_t{1} : std::uint8_t{0}});
}

// Each claim was dealt to the owners of its topic and of its source. One whose view was deleted or
// replaced just before a crash is removed.
void ClaimRecords::restore(const durable::State& state) {
  for (const auto& [key, stored] : state.claims) {
    const durable::Letter& letter = *stored.letter;
    const durable::record::Claim head = stored.head;
    const Bytes topic = letter.fields().topic;
    const Message message = state_log_.revive(letter.packet, letter.version, letter.expires_at);
    LiveView* const live = views_.find(head.view);
    const bool stands = live != nullptr && live->view->fingerprint() == head.fingerprint &&
                        !message.has_expired(runtime_.now);
    if (stands && runtime_.fabric.owner_of(letter.source) == runtime_.index) {
      MappedSource& source = live->add_source(letter.source, runtime_.fabric.settings.seed)->second;
      source.topics.add(topic);
      source.edition = live->edition;
      source.is_of_events |= head.is_of_event != 0;
    }
    if (runtime_.fabric.owner_of(topic) != runtime_.index) continue;
    const Shared provenance = revive_provenance(runtime_.pool, authors_, letter, head.view,
                                                head.fingerprint, head.is_of_event != 0);
    if (!stands) {
      write(*provenance, retained_.removal_of(topic));
      continue;
    }
    Kept& kept = begin_change(*provenance, topic, message).kept->second;
    --kept.pending;
    set(kept, provenance, message);
    references_.restore_claim(topic, provenance, message);
  }
  references_.settle_restored();
}

bool ClaimRecords::write_some(std::uint64_t& next, const std::function<bool()>& has_time) {
  auto at = kept_.lower_bound(next);
  for (; at != kept_.end() && has_time(); ++at) {
    if (at->second.message) write(*at->second.provenance, at->second.message);
  }
  if (at != kept_.end()) next = at->first;
  return at == kept_.end();
}

}  // namespace switchyard
