#include "dataplane/delivery/authorizer.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/throttles.h"
#include "dataplane/delivery/transactional_outbox.h"

namespace switchyard {
namespace {

// In sessions, subscriptions and queued messages.
constexpr std::size_t kEffortATurn = 512;
constexpr std::size_t kStepsOfASessionsProofs = 2'000'000;

}  // namespace

Authorizer::Authorizer(Runtime& runtime, Connections& connections,
                       StreamConsumers* const& stream_consumers, RouteTable& routes,
                       TransactionalOutbox& transactions, Throttles& throttles, Sessions& sessions,
                       Groups& groups, Overflows& overflows, Outbound& outbound)
    : runtime_(runtime), connections_(connections), stream_consumers_(stream_consumers),
      routes_(routes), transactions_(transactions), throttles_(throttles), sessions_(sessions),
      groups_(groups), overflows_(overflows), outbound_(outbound) {
  install(runtime.fabric.settings.acl_snapshot,
          runtime.fabric.settings.acl_snapshot->has_refusing_profile());
}

bool Authorizer::admits_anonymous(const Connection& connection) const {
  const Anonymous policy = connection.arrival.rules.anonymous;
  return policy == Anonymous::always ||
         (policy == Anonymous::until_first_user && !runtime_.acl_snapshot->has_had_users);
}

void Authorizer::note_limits() {
  may_refuse_ = runtime_.limits.overflow == Overflow::refuse || has_refusing_profile_;
}

void Authorizer::install(std::shared_ptr<const access::AclSnapshot> acl_snapshot,
                         bool has_refusing_profile) {
  has_refusing_profile_ = has_refusing_profile;
  runtime_.acl_snapshot = std::move(acl_snapshot);
  next_session_ = 0;
  note_limits();
}

Progress Authorizer::advance() {
  effort_ = 0;
  const bool is_done = sessions_.visit_some(next_session_, [&](Session& session) {
    review(session);
    return ++effort_ < kEffortATurn;
  });
  return is_done ? Progress::done : Progress::working;
}

void Authorizer::return_withdrawn() {
  transactions_.set_paused(false);
  for (const Message& message : std::exchange(withdrawn_, {})) groups_.take_back(message, nullptr);
}

void Authorizer::review(Session& session) {
  const std::shared_ptr<const access::User> old = session.acl.shared_user();
  std::shared_ptr<const access::User> user =
      old != nullptr ? runtime_.acl_snapshot->users.find(old->name) : nullptr;
  if (user == nullptr && old != nullptr) {
    if (old->is_stored) {
      session.will.clear();
      return sessions_.expel(session, CloseCause::access_revoked, "its user has been deleted");
    }
    user = old;
  }
  const std::shared_ptr<const access::Profile>& profile =
      runtime_.acl_snapshot->profile_of(user.get());
  const bool has_changed = user != old || profile.get() != &session.acl.profile();
  if (has_changed) grant(session, {profile, user, session.client_id.bytes()});

  Connection* const connection = session.open_connection();
  if (connection == nullptr) return;
  if (old != nullptr && old->is_stored && user->password_hash != old->password_hash) {
    return connections_.close(*connection, CloseCause::access_revoked,
                              "its user's password has been changed");
  }
  const char* detail =
      has_changed ? objection_to(*connection, session.acl, session.client_id.bytes()) : nullptr;
  if (user == nullptr && !admits_anonymous(*connection))
    detail = "now that there are users, anonymous clients need --allow-anonymous";
  if (detail != nullptr) connections_.close(*connection, CloseCause::access_revoked, detail);
}

const char* Authorizer::objection_to(const Connection& connection, const access::AclContext& acl,
                                     Bytes client_id) {
  if (acl.profile().addresses && !acl.admits_address(connections_.peer_of(connection)))
    return "the client's profile does not admit its address";
  if (!acl.admits_client_id(client_id)) return "the client's profile does not admit its client id";
  return nullptr;
}

// A subscription that may deliver nothing stays, and works again if the rules change back.
void Authorizer::grant(Session& session, access::AclContext acl) {
  session.acl = std::move(acl);
  throttles_.configure(session);
  session.publishes_freely = session.acl.profile().publishes_freely && !session.throttle;
  // A subscription without a proof is checked at each delivery instead.
  std::size_t steps = 0;
  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = routes_.at(entry.key);
    RouteTable::find_subscriber(route, session)->is_proven =
        steps < kStepsOfASessionsProofs &&
        session.acl.is_wholly_permitted(parsed_.compile(route.name()).key(), steps);
  });
  effort_ += session.subscriptions.size() + session.queue.size() + steps / 256;
  withdraw_forbidden(session);
  if (session.consumes) stream_consumers_->reconsider(session);
}

void Authorizer::withdraw_forbidden(Session& session) {
  if (session.queue.size() == 0) return;
  session.queue.withdraw_if([&](const Delivery& delivery, bool may_have_arrived) {
    if (delivery.custody == Custody::leased) return false;
    const Message& message = delivery.message;
    if (session.acl.on_read(message.fields_at(runtime_.now).topic).allowed) return false;
    const bool returns = message.group() != 0 && !may_have_arrived;
    if (returns && delivery.custody == Custody::stored) {
      transactions_.set_paused(true);
      groups_.take_back(message, session.persistent->store);
    } else if (returns) {
      withdrawn_.push_back(message);
    } else {
      overflows_.drop(session, DropCause::not_authorized);
    }
    return true;
  });
  outbound_.pump(session);
}

}  // namespace switchyard
