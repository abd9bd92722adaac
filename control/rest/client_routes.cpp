// The routes for clients and their subscriptions.
#include "control/cluster/cluster.h"
#include "control/common/encodings.h"
#include "control/rest/messages.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

Refusal no_client(const Call& call) {
  return {Status::not_found, "no client " + in_quotes(call.subject) + " has a session"};
}

std::string seconds_text(std::uint32_t seconds) { return std::to_string(seconds) + 's'; }

const char* protocol_name(mqtt::Version version) {
  return version == mqtt::Version::v5 ? "5.0" : version == mqtt::Version::v311 ? "3.1.1" : "3.1";
}

Json describe_client(const Call& call, const ClientReport& client) {
  const auto while_connected = [&](const Json& value) { return client.connected ? value : Json(); };
  const bool never_expires = client.session_expiry_seconds == mqtt::kSessionNeverExpires;
  Json::Object object{
      {"id", client.id},
      {"username", client.username},
      {"profile", client.profile},
      {"shard", client.shard},
      {"connected", client.connected},
      {"has_session", client.has_session},
      {"address", while_connected(client.address)},
      {"protocol", while_connected(protocol_name(client.version))},
      {"keep_alive", while_connected(seconds_text(client.keep_alive_seconds))},
      {"session_expiry", never_expires ? Json() : seconds_text(client.session_expiry_seconds)},
      {"subscriptions", client.subscriptions},
      {"queued_messages", client.queued_messages},
      {"queued_bytes", client.queued_bytes},
      {"dropped", client.dropped},
      {"last_disconnect", client.last_disconnect}};
  if (call.services.cluster != nullptr) object.push_back({"node", call.services.cluster->name()});
  return object;
}

Json describe_subscription(const SubscriptionReport& subscription) {
  return Json::Object{{"client_id", subscription.client_id},
                      {"filter", subscription.filter},
                      {"qos", static_cast<int>(subscription.qos)}};
}

HttpAnswer list_clients(const Call& call) {
  const ClientQuery query{call.query.find("search").value_or(""), call.query.find("username"),
                          call.query.flag("connected")};
  return list_answer(from_shards(call.mqtt_admin().clients(query, call.slice())),
                     std::bind_front(describe_client, std::cref(call)));
}

HttpAnswer get_client(const Call& call) {
  const std::optional<ClientReport> client = from_shards(call.mqtt_admin().client(call.subject));
  if (!client) throw no_client(call);
  return json_answer(describe_client(call, *client));
}

HttpAnswer disconnect_client(const Call& call) {
  const bool purge = call.query.flag("purge").value_or(false);
  if (!from_shards(call.mqtt_admin().disconnect(call.subject, purge))) throw no_client(call);
  call.audit("client.disconnect", call.subject, purge ? "ended its session" : "");
  return {};
}

HttpAnswer list_subscriptions(const Call& call) {
  const auto listing = from_shards(call.mqtt_admin().subscriptions_of(call.subject, call.slice()));
  if (!listing) throw no_client(call);
  return list_answer(*listing, describe_subscription);
}

void check_outcome(const Call& call, const SubscriptionOutcome& outcome) {
  using Kind = SubscriptionOutcome::Kind;
  const auto refusal = [&](Status status, const char* otherwise) {
    return Refusal(status, outcome.detail.empty() ? otherwise : outcome.detail, "filter");
  };
  switch (outcome.kind) {
    case Kind::done: return;
    case Kind::no_client: throw no_client(call);
    case Kind::no_subscription: throw refusal(Status::not_found, "it has no such subscription");
    case Kind::invalid: throw refusal(Status::invalid, "it is not a filter");
    case Kind::forbidden: throw refusal(Status::forbidden, "the client's profile forbids it");
    case Kind::over_limit: throw refusal(Status::conflict, "the client has too many subscriptions");
  }
}

HttpAnswer subscribe(const Call& call) {
  const Field body(call.body);
  body.allow_only({"filter", "qos"});
  const std::string& filter = body.at("filter").short_text();
  check_subscription_filter(filter);
  const mqtt::Qos qos = read_qos(body);
  check_outcome(call, from_shards(call.mqtt_admin().subscribe(call.subject, filter, qos)));
  call.audit("client.subscribe", call.subject, filter);
  return {};
}

HttpAnswer unsubscribe(const Call& call) {
  const std::string filter = call.query.at("filter");
  check_subscription_filter(filter);
  check_outcome(call, from_shards(call.mqtt_admin().unsubscribe(call.subject, filter)));
  call.audit("client.unsubscribe", call.subject, filter);
  return {};
}

HttpAnswer list_receivers(const Call& call) {
  const std::string topic = call.query.at("topic");
  check_topic(topic, call.services.broker.limits().max_topic_levels, "topic");
  return list_answer(from_shards(call.mqtt_admin().receivers(topic, call.slice())),
                     describe_subscription);
}

}  // namespace

std::vector<ApiRoute> client_routes() {
  constexpr std::string_view kSubscriptions = "/v1/clients/{id}/subscriptions";
  // clang-format off
  return {
      {"GET", "/v1/clients", Role::read, scope::kEveryNode, "Search the sessions", list_clients,
       "Client[]", {"search", "username", "connected"}},
      {"GET", "/v1/clients/{id}", Role::read, scope::kClient, "One client", get_client, "Client"},
      {"DELETE", "/v1/clients/{id}", Role::admin, scope::kClient, "Disconnect a client",
       disconnect_client, "", {"purge"}},
      {"GET", kSubscriptions, Role::read, scope::kClient, "A client's subscriptions",
       list_subscriptions, "Subscription[]"},
      {"POST", kSubscriptions, Role::admin, scope::kClient, "Subscribe on a client's behalf",
       subscribe, "", {}, "NewSubscription", 128 * kKiB},
      {"DELETE", kSubscriptions, Role::admin, scope::kClient, "Unsubscribe on a client's behalf",
       unsubscribe, "", {"filter"}},
      {"GET", "/v1/subscriptions", Role::read, scope::kEveryNode, "Who would receive a topic",
       list_receivers, "Subscription[]", {"topic"}},
  };
  // clang-format on
}

}  // namespace switchyard
