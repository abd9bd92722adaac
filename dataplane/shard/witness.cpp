#include "dataplane/shard/witness.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

class SessionObserver final : public DeliveryObserver {
 public:
  SessionObserver(Shard& shard, Session& session) : shard_(shard), session_(session) {}

  void launched(const Delivery& delivery, std::uint16_t packet_id) override {
    if (delivery.custody == Custody::leased) return shard_.consumers.note_launched(delivery);
    shard_.state_log.write(durable::record::Launch{serial(), delivery.number, packet_id});
  }
  void released(const Delivery& delivery) override {
    if (delivery.custody != Custody::stored) return;
    shard_.state_log.write(durable::record::Release{serial(), delivery.number});
    session_.persistent->released = shard_.commits.request();
  }
  void finished(const Delivery& delivery, Fate fate) override {
    if (delivery.custody == Custody::leased) return shard_.consumers.note_finished(delivery, fate);
    shard_.state_log.write(durable::record::Finish{serial(), delivery.number});
    if (fate != Fate::dropped) shard_.cutoffs.note_heard(session_);
  }

 private:
  durable::Serial serial() const { return session_.persistent->serial; }

  Shard& shard_;
  Session& session_;
};

}  // namespace

void watch_queue(Shard& shard, Session& session) {
  if (!session.queue.has_observer())
    session.queue.set_observer(std::make_unique<SessionObserver>(shard, session));
}

}  // namespace switchyard
