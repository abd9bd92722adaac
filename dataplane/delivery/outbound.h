// Gets messages to one subscriber: straight into its output while it keeps up, and through its
// queue when it does not. One shard's thread only.
#pragma once

#include "dataplane/connections/sender.h"
#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/overflows.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/session/run_forms.h"

namespace switchyard {

struct Offer {
  Terms terms;
  Bytes more_ids;                // Further subscription identifiers, as properties.
  durable::Recipient group = 0;  // That it may be handed back to.
  // Much the same sessions get the messages that have the same. 0 when no other gets this one.
  std::uint64_t audience = 0;
  bool is_shared = false;
};

class Outbound {
 public:
  // What offers have asked of the disk, most last.
  enum class Storing : std::uint8_t { none, unsynced, synced };
  // Of all the offers of one run.
  struct Outcome {
    void note(Storing asked) { storing = std::max(storing, asked); }

    mqtt::Fault refusal;
    Storing storing = Storing::none;
    bool is_taken = false;  // By a subscription that is in force.
    bool has_gone = false;  // One that matched has ended.
  };

  Outbound(Runtime& runtime, Commits& commits, Receipts& receipts, Sender& sender,
           Backlogs& backlogs, Sessions& sessions, SubscribeJobs& jobs, RetainedWalks& walks,
           Groups& groups, Overflows& overflows, Cutoffs& cutoffs)
      : runtime_(runtime), commits_(commits), receipts_(receipts), sender_(sender),
        backlogs_(backlogs), sessions_(sessions), jobs_(jobs), walks_(walks), groups_(groups),
        overflows_(overflows), cutoffs_(cutoffs) {}

  void offer(Session& session, RunForms& forms, const Offer& offer, const AckToken& token,
             Outcome& outcome) {
    Connection* const connection = session.open_connection();
    const bool plain = offer.terms.qos == mqtt::Qos::at_most_once && !offer.terms.retain &&
                       offer.terms.subscription_id == 0;
    if (plain && connection != nullptr && !forms.run().is_large()) [[likely]] {
      const Bytes packets = forms.plain(connection->version);
      if (takes_at_once(session, forms.run(), packets.size(), packets.size())) [[likely]] {
        forms.append_plain(connection->output, packets, connection->version);
        outcome.is_taken = true;
        return note_sent(*connection, forms.run().count);
      }
    }
    offer_slowly(session, forms, offer, token, outcome);
  }

  // Sends what the window and the output have room for, and tells those who wait for that.
  void pump(Session& session) {
    if (!session.queue.is_caught_up() || session.holding || !session.jobs.empty() ||
        session.readiness == Session::Readiness::busy || session.cutoff != Session::Cutoff::none) {
      catch_up(session);
    }
  }
  void catch_up(Session& session);
  // The copy of a message that a queue would keep.
  Message keep(const Run& run, RunForms::Item& item, const Offer& offer);
  // Keeps back what a persistent session has in flight, until all so far has been committed.
  void resume_after_commit(Session& session);

 private:
  // Whether a connected client can have a whole run put in its output, with no look at each
  // message.
  bool takes_at_once(const Session& session, const Run& run, std::size_t wire_bytes,
                     std::size_t queue_bytes) const {
    const Connection& connection = *session.connection;
    return session.queue.is_caught_up() && session.jobs.empty() && !connection.outbound_aliases &&
           !run.is_large() && wire_bytes <= connection.max_packet_size &&
           connection.output.size() < runtime_.output_limit &&
           session.queued_bytes() + queue_bytes <= overflows_.queue_limit();
  }
  void note_sent(Connection& connection, std::size_t count) {
    sender_.touch(connection);
    runtime_.stats[Stat::publishes_sent].add(count);
  }
  bool send_whole(Session& session, RunForms& forms, const Offer& offer, bool keeps_copy);
  void offer_slowly(Session& session, RunForms& forms, const Offer& offer, const AckToken& token,
                    Outcome& outcome);
  bool admit(Session& session, RunForms& forms, const Offer& offer, const AckToken& token,
             Outcome& outcome);
  bool offer_each(Session& session, RunForms& forms, const Offer& offer, const AckToken& token,
                  Outcome& outcome);
  bool defers(Session& session, const Run& run, const RunForms::Item& item, bool may_spill);
  bool launch_stored(Session& session, RunForms& forms, const Offer& offer);
  Delivery delivery_of(Session& session, RunForms& forms, RunForms::Item& item, const Offer& offer);

  void reserve_ids(Session& session, std::size_t window);
  bool send_next(Session& session, Connection& connection);
  bool send(Session& session, mqtt::Publish fields, Delivery delivery,
            std::uint16_t repeated_id = 0);

  Runtime& runtime_;
  Commits& commits_;
  Receipts& receipts_;
  Sender& sender_;

  Backlogs& backlogs_;
  Sessions& sessions_;
  SubscribeJobs& jobs_;
  RetainedWalks& walks_;
  Groups& groups_;
  Overflows& overflows_;
  Cutoffs& cutoffs_;
};

}  // namespace switchyard
